"""What a C or C++ test program prints of its cases, whichever framework it uses."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.ecosystems.events import Event, failure_of
from redproof.ecosystems.runner import Error, Status

MAX_ERRORS = 20  # of one program

_PLACE = re.compile(r"([\w./+-]{1,300}\.[a-z]{1,3})[:(](\d{1,7})\b")
_FAILS = re.compile(r"(?i)\b(?:fail(?:ed|ure)?|error|assert\w*)\b(?!: 0)")
_UNITY = re.compile(r"^\S+:\d+:(\w+):(PASS|FAIL|IGNORE)\b", re.MULTILINE)
_GOOGLETEST = re.compile(
    r"^\[ RUN {6}\] (\S+)$|\[ +(OK|FAILED|SKIPPED) +\] ([^\s,]+).* \(\d+ ms\)$", re.MULTILINE
)
_ENDS_ERROR = re.compile(r"\s*$|\[|[=-]{5}")
_MARKS: dict[str, Status] = {
    **{"PASS": "passed", "FAIL": "failed", "IGNORE": "skipped"},
    **{"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"},
}


def cases(output: str) -> tuple[tuple[str, Status], ...]:
    """Unity's and GoogleTest's."""
    found = _GOOGLETEST.findall(output) if "[ RUN " in output else []
    last = dict(_UNITY.findall(output)) | {started or name: mark for started, mark, name in found}
    return tuple((name, _MARKS.get(mark, "unfinished")) for name, mark in last.items())


def errors(runner: str, test: str, output: str, crash: str = "") -> list[Error]:
    """Each line that fails at a place. Failing that, the first that fails, or else the last."""
    lines = output.splitlines()
    events = list(islice(_placed(test, lines), MAX_ERRORS))
    if not events and output.strip():
        # After a crash or a time-out, the last line is merely how far it got.
        ending = crash or output.strip().rpartition("\n")[2]
        events = [Event("failed", test, error=next(filter(_FAILS.search, lines), ending))]
    return [Error(failure_of(runner, each), each.error, output, each.subtest) for each in events]


def _placed(test: str, lines: list[str]) -> Iterator[Event]:
    case = ""
    for at, line in enumerate(lines):
        if opened := _GOOGLETEST.match(line):
            case = opened[1] or ""
        elif _FAILS.search(line) and (place := _PLACE.search(line)):
            unity = _UNITY.match(line)
            yield Event(
                "failed",
                test,
                subtest=unity[1] if unity else case,
                error=" ".join([line, *([] if unity else _continuation(lines[at + 1 : at + 7]))]),
                path=place[1],
                line=int(place[2]),
            )


def _continuation(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if _ENDS_ERROR.match(line) or _PLACE.search(line):
            return
        yield line
