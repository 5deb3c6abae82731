"""pytest, from what our reporter recorded or, where that could not be injected, from its output."""

import base64
import json
import re
import shlex
import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from redproof.ecosystems.events import Event, sessions
from redproof.ecosystems.ids import TestId, file_of
from redproof.ecosystems.python.runners import injecting
from redproof.ecosystems.runner import (
    CRASHED,
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    counted,
)
from redproof.ecosystems.site import Site
from redproof.model.triage import Failure
from redproof.redact import redact
from redproof.shell.edits import ArgumentEdit
from redproof.shell.launchers import after
from redproof.shell.steps import Word
from redproof.text import one_line
from redproof.triage.signature import mask, sign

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


def collect(site: Site, read: Report | None) -> list[Report] | None:
    return sessions(NAME, site, _failure) or None


def _failure(runner: str, event: Event) -> Failure:
    file = event.test.partition("::")[0]
    first, _, rest = event.error.strip().partition("\n")
    message = redact(f"{first} {rest}" if first.rstrip().endswith((":", "Error")) else first)
    path = event.path or file
    # Two assertions of one test may both say `assert False`.
    own = path.endswith(file.rpartition("/")[2]) and message.startswith(("assert", "Assertion"))
    statement = "".join(event.statement.split()).replace("'", '"') if own else ""
    return Failure(
        tool=runner,
        message=one_line(message, 500),
        signature=sign(runner, event.test, statement, mask(message)),
        test=event.test,
        path=path,
        line=event.line,
    )


def find(words: Sequence[str]) -> int | None:
    return after(words, r"pytest|py\.test")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    targets, is_all = _targets(arguments, report)
    names = list(dict.fromkeys(test.source or test.id for test in tests))
    wanted = ("-n0", "--no-cov", "--maxfail=0" if len(tests) > 1 else "")
    switches = [each for each in report.switches if ordered or each in wanted]
    variable = ""
    if not (is_all or ordered):
        switches += ["-k", _keywords(names)]
    elif ordered and (not is_all or sum(map(len, names)) > _LONGEST_SPELLED_OUT):
        packed = base64.b64encode(zlib.compress(json.dumps(names).encode(), 9)).decode()
        variable = f"REDPROOF_ORDER={packed}"
        names = list(dict.fromkeys(map(file_of, names)))
    kept = [word.text for word in arguments if word not in targets]
    if "--" in kept or "--pyargs" in kept:
        return None
    switches = [each for each in switches if each == "-k" or each not in kept]
    if kept and re.fullmatch(r"--[\w-]+", kept[-1]):  # like --cov, it might take a value
        return ArgumentEdit(drop=targets, first=names, last=switches, variable=variable)
    return ArgumentEdit(drop=targets, last=[*switches, *names], variable=variable)


def _keywords(names: Sequence[str]) -> str:
    """Leaves out the tests of paths that stay in the command, but for those with a longer name."""
    tests = dict.fromkeys((each.file, each.function) for each in map(TestId.parse, names))
    words = (re.findall(r"[\w.-]+", f"{file.rpartition('/')[2]} {name}") for file, name in tests)
    return " or ".join(" and ".join(each) for each in words)


def _targets(arguments: Sequence[Word], report: Report) -> tuple[list[Word], bool]:
    """The words that pytest took for paths, and whether it took no others.

    An option's value may equal a path. Others come from a script, a variable or settings.
    """
    if report.targets is None:
        return [], False
    left, found = list(report.targets), []
    given = {
        word
        for before, word in pairwise(arguments)
        if before.text.startswith("-") and "=" not in before.text
    }
    for word in sorted(arguments, key=lambda word: (word in given, -word.start)):
        matched = [word.text] if word.text in left else []
        matched = matched or [target for target in left if fnmatchcase(target, word.text)]
        for target in matched:
            left.remove(target)
        if matched:
            found.append(word)
    return found, not left


def why_partial(call: FailedCall) -> str | None:
    """Where it could not be recorded, only its output tells of a stop."""
    if re.search(r"^!{3,} .* !{3,}$", call.output, re.MULTILINE):
        return STOPS
    return CRASHED if re.search(r"^\[gw\d+\] node down: ", call.output, re.MULTILINE) else None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=injecting("redproof_pytest"),
    collect=collect,
    replaces=("pytest", "python", ""),
    as_variable=lambda arguments: ("PYTEST_ADDOPTS", shlex.join(arguments)),
    why_partial=why_partial,
    names_by_file=True,
    names_are_unique=True,
)
