"""Which guarded files a `find` would come upon, and what it would do with them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile

from redproof.agents.guard.calls import Call
from redproof.agents.guard.project import GuardedProject

_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_NAMES = ("-name", "-iname", "-path", "-ipath", "-wholename")


def found(call: Call, project: GuardedProject) -> list[str]:
    """Tests of age and size are taken to hold."""
    words = [word for word in call.words[1:] if word not in ("-L", "-H", "-P")]
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
    tests = list(takewhile(lambda word: word not in _ACTIONS, words[len(starts) :]))
    if {"-empty", "-regex", "-iregex"}.intersection(tests):
        return []
    matches = []
    for start in starts or ["."]:
        for top in map(os.path.realpath, call.paths([start])):
            for path in (top, *_with_folders(top, project)):
                shown = os.path.join(start, os.path.relpath(path, top)).removesuffix("/.")
                matches += [path] if _passes(tests, shown, os.path.isdir(path)) else []
    return matches


def actions(call: Call, project: GuardedProject) -> Iterator[Call]:
    for place, word in enumerate(call.words):
        if word == "-delete":
            yield replace(call, words=["rm", "--", *found(call, project)])
        elif word in _ACTIONS:
            command = list(takewhile(lambda w: w not in (";", "+"), call.words[place + 1 :]))
            for path in found(call, project) or [os.devnull]:
                yield replace(call, words=[each.replace("{}", path) for each in command])


def _with_folders(top: str, project: GuardedProject) -> list[str]:
    paths: dict[str, None] = {}
    for path in project.guarded_under(top):
        while len(path) > len(top):
            paths[path], path = None, os.path.dirname(path)
    return list(paths)


def _passes(tests: Sequence[str], path: str, is_folder: bool) -> bool:
    wanted: list[bool] = []
    for place, (test, value) in enumerate(zip(tests, [*tests[1:], ""], strict=False)):
        if test == "-prune":
            if any(wanted) or _is_pruned(tests[:place], path):
                return False
            wanted = []
        elif test == "-type" and ("d" if is_folder else "f") not in value and "-o" not in tests:
            return False
        elif test in _NAMES:
            subject = os.path.basename(path) if test in _NAMES[:2] else path
            matches = fnmatchcase(subject.lower(), value.lower())
            if not place or tests[place - 1] not in ("!", "-not"):
                wanted.append(matches)
            elif matches:
                return False
    return any(wanted) or not wanted


def _is_pruned(tests: Sequence[str], path: str) -> bool:
    folder = os.path.dirname(path)
    if not folder or folder == path or "-prune" in tests:
        return False
    return _passes(tests, folder, True) or _is_pruned(tests, folder)
