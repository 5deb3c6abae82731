"""dotnet test, on VSTest or on Microsoft's testing platform."""

import re
from collections.abc import Sequence

from redproof.ecosystems.events import Event, failure_of
from redproof.ecosystems.runner import (
    STOPS,
    Error,
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    labelled,
)
from redproof.shell.edits import ArgumentEdit, option, switch
from redproof.shell.launchers import after
from redproof.shell.words import Word

NAME = "dotnet"

_PLATFORM = "testing platform"
_COUNTS = r"(?:\n\s*[A-Za-z]+: \d+)+"
_SUMMARY = re.compile(
    r"^(?:(?:Passed|Failed|Skipped)! +- Failed:|Test summary: total:).*"
    rf"|^Test run summary: .*(?:\n.*\.(?:dll|exe) .*)*{_COUNTS}|^Total tests: \d+{_COUNTS}",
    re.MULTILINE,
)
_VSTEST = re.compile(r"^  (Passed|Failed|Skipped) (\S.*?)(?: \[[^\]]+\])?$", re.MULTILINE)
_ON_PLATFORM = re.compile(
    r"^(passed|failed|skipped)(?: \(canceled\))? (\S.*?) \([\dhms ]+\)$((?:\n  .*)*)", re.MULTILINE
)
_ORIGIN = re.compile(r"^  from .*", re.MULTILINE)
_FRAME = re.compile(r" in (.+?):(?:line )?(\d+)$", re.MULTILINE)
_METHOD = re.compile(r"([\w.+]+) ?(?:\(.*)?")
_WORDS: dict[str, Status] = {"passed": "passed", "failed": "failed", "skipped": "skipped"}


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    on_platform = any(line.startswith("Test run summary") for line in lines)
    tests = [found.groups() for found in (_ON_PLATFORM if on_platform else _VSTEST).finditer(text)]
    passed = labelled(lines, "Passed", "succeeded")
    return Report(
        runner=NAME,
        tally=Tally(passed, labelled(lines, "[Ff]ailed"), labelled(lines, "[Ss]kipped")),
        results=tuple(Result((test[1],), _WORDS[test[0].lower()]) for test in tests),
        errors=tuple(_error(*test[1:]) for test in tests if test[0] == "failed"),
        task=_PLATFORM if on_platform else "",
        counts_only=True,
    )


def _error(test: str, details: str) -> Error:
    frame = _FRAME.search(details)
    event = Event("failed", test, error=_ORIGIN.sub("", details))
    if frame:
        event.path, event.line = frame[1], int(frame[2])
    return Error(failure_of(NAME, event), event.error)


def find(words: Sequence[str]) -> int | None:
    at = after(words, "dotnet")
    return at + 1 if at is not None and "test" in words[at : at + 1] else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    """Each method with all its rows. A display name in words cannot be filtered by."""
    methods = [found[1] for test in tests if (found := _METHOD.fullmatch(test.id))]
    if ordered or len(methods) < len(tests) or switch(arguments, "--"):
        return None
    chosen = "|".join(f"FullyQualifiedName~{method}" for method in dict.fromkeys(methods))
    on_platform = report.task == _PLATFORM
    naming = ["--output", "Detailed"] if on_platform else ["--logger", "console;verbosity=normal"]
    return ArgumentEdit(
        drop=option(arguments, "--filter", *(["--output"] if on_platform else [])),
        last=["--filter", chosen, *naming],
    )


def why_partial(call: FailedCall) -> str | None:
    if re.search(r"(?i)test run (?:was |summary: )?(?:aborted|cancell?ed)", call.output):
        return "the test run was aborted"
    stops = r"(?i)stop-?on-?(fail|error)|maximum-failed-tests"
    return STOPS if call.is_told(stops, files=r".*\.runsettings|xunit\.runner\.json") else None


RUNNER = Runner(name=NAME, read=read, find=find, select=select, why_partial=why_partial)
