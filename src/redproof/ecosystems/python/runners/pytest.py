"""pytest, from its output. Where our reporter could be injected, recording.py knows more."""

import base64
import json
import re
import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from redproof.ecosystems.runner import ArgumentEdit, Report, Result, Status, Tally, counted
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "pytest"
_LONGEST_SPELLED_OUT = 4000

_STARTED = re.compile(r"^=+ test session starts =+$", re.MULTILINE)
_SUMMARY = re.compile(
    r"^(?:=+ )?((?:\d+ [a-z ]+,? )+|no tests ran )in [\d.]+(?:s| seconds)\b", re.MULTILINE
)
_VERBOSE = re.compile(r"^(\S+::.+?) (PASSED|XPASS|SKIPPED|XFAIL)\b", re.MULTILINE)
_SHORT = re.compile(r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$", re.MULTILINE)


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines and not _STARTED.search(text):
        return None
    tally = Tally(
        counted(lines, "passed", "xpassed"),
        counted(lines, "failed", "errors?"),
        counted(lines, "skipped", "xfailed", "deselected"),
    )
    statuses: dict[str, Status] = {
        name: "passed" if "PASS" in word else "skipped" for name, word in _VERBOSE.findall(text)
    }
    failed = _SHORT.findall(text)
    statuses.update((name, "failed") for name in failed if "::" in name)
    return Report(
        runner=NAME,
        tally=tally if lines else None,
        results=tuple(Result((name,), status) for name, status in statuses.items()),
        broken=tuple(name for name in failed if "::" not in name),
    )


def find(words: Sequence[str]) -> int | None:
    return after(words, r"pytest|py\.test")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    targets = _targets(arguments, report)
    if targets is None:
        return None
    names = [test.id for test in tests]
    wanted = ("-n0", "--maxfail=0") if len(tests) > 1 else ("-n0",)
    switches = [switch for switch in report.switches if ordered or switch in wanted]
    variable = ""
    if ordered and sum(map(len, names)) > _LONGEST_SPELLED_OUT:
        packed = base64.b64encode(zlib.compress(json.dumps(names).encode(), 9)).decode()
        variable = f"REDPROOF_ORDER={packed}"
        names = list(dict.fromkeys(name.partition("::")[0] for name in names))
    kept = [word.text for word in arguments if word not in targets]
    if "--" in kept or "--pyargs" in kept:
        return None
    switches = [switch for switch in switches if switch not in kept]
    if kept and re.fullmatch(r"--[\w-]+", kept[-1]):  # like --cov, it might take a value
        return ArgumentEdit(drop=targets, first=names, last=switches, variable=variable)
    return ArgumentEdit(drop=targets, last=[*switches, *names], variable=variable)


def _targets(arguments: Sequence[Word], report: Report) -> list[Word] | None:
    """The words that pytest took for paths, told from the values of options that equal them."""
    if report.targets is None:
        return None
    left, found = list(report.targets), []
    values = {
        word
        for before, word in pairwise(arguments)
        if before.text.startswith("-") and "=" not in before.text
    }
    for word in sorted(arguments, key=lambda word: (word in values, -word.start)):
        matched = [word.text] if word.text in left else []
        matched = matched or [target for target in left if fnmatchcase(target, word.text)]
        for target in matched:
            left.remove(target)
        if matched:
            found.append(word)
    # Paths that are left come from a variable or from settings, and would still be run.
    return None if left else found
