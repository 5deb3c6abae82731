"""tape. Its TAP numbers assertions, and names each test only in a comment before them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from redproof.ecosystems.events import Event, failure_of
from redproof.ecosystems.runner import Error, Report, Result, Runner, Status, Tally
from redproof.shell.edits import ArgumentEdit, operands
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "tape"
MAX_ERRORS = 20  # of one test
MAX_COLUMN = 200

_START = re.compile(r"^TAP version 13\n(?=# (?!Subtest))", re.MULTILINE)
_SUMMARY = re.compile(r"^1\.\.\d+\n# tests \d+\n# pass {2}\d+$", re.MULTILINE)
_PLAN = re.compile(r"^1\.\.\d", re.MULTILINE)
_ASSERTION = re.compile(r"(not )?ok \d+ ?(.*?)( # (?:SKIP|TODO)\b.*)?")
_FIELD = re.compile(r"^ {4}(operator|expected|actual|at): (?:\|-)?(.*(?:\n {6}.*)*)", re.MULTILINE)
_PLACE = re.compile(r"([^\s()]+):(\d+):(\d+)\)?$")
_CRASH = re.compile(r"^(\w*Error\b.*)\n(?:.*\n)*? {4}at (.*)", re.MULTILINE)


@dataclass
class _Test:
    name: str
    assertions: list[tuple[str, Status]] = field(default_factory=list)
    failures: list[list[str]] = field(default_factory=list)  # a name, then what follows it
    last_words: list[str] = field(default_factory=list)


def read(text: str) -> Report | None:
    """Each of its processes prints a stream of its own."""
    streams = _START.split(text)[1:] if "TAP version 13" in text else []
    reports = [report for report in map(_read_stream, streams) if report]
    if not reports:
        return None
    tallies = [report.tally for report in reports if report.tally]
    return Report(
        runner=NAME,
        tally=sum(tallies, Tally()) if len(tallies) == len(reports) else None,
        results=tuple(result for report in reports for result in report.results),
        errors=tuple(error for report in reports for error in report.errors),
    )


def _read_stream(text: str) -> Report | None:
    summary = _SUMMARY.search(text)
    if not summary and _PLAN.search(text):
        return None
    tests = list(_tests(text[: summary.start() if summary else None]))
    events = {id(test): [_event(test.name, each) for each in test.failures] for test in tests}
    crash = None if summary else _CRASH.search("\n".join(tests[-1].last_words))
    if crash:
        events[id(tests[-1])].append(_placed(tests[-1].name, crash[1], crash[2]))
    results = [
        Result(
            (test.name,),
            status,
            subtests=tuple(test.assertions),
            source=next((event.path or "" for event in events[id(test)]), ""),
        )
        for test in tests
        if (status := _status(test, events[id(test)], is_cut=not summary and test is tests[-1]))
    ]
    return Report(
        runner=NAME,
        tally=Tally.of(result.status for result in results) if summary else None,
        results=tuple(results),
        errors=tuple(
            Error(failure_of(NAME, event), event.error, event.detail)
            for each in events.values()
            for event in each[:MAX_ERRORS]
        ),
    )


def _tests(text: str) -> Iterator[_Test]:
    test = _Test("")
    for line in text.splitlines():
        if line.startswith("# "):
            yield (test := _Test(line[2:].removeprefix("SKIP ")))
            test.assertions += [("", "skipped")] if line.startswith("# SKIP ") else []
        elif found := _ASSERTION.fullmatch(line):
            status: Status = "skipped" if found[3] else "failed" if found[1] else "passed"
            test.assertions.append((found[2], status))
            test.last_words = [found[2]] if status == "failed" else []
            test.failures += [test.last_words] if status == "failed" else []
        else:
            test.last_words.append(line)


def _status(test: _Test, errors: Sequence[Event], *, is_cut: bool) -> Status | None:
    """None for a comment, or a test that only holds others."""
    if errors:
        return "failed"
    if is_cut:
        return "unfinished"
    return status_of(test.assertions)


def status_of(assertions: Sequence[tuple[str, Status]]) -> Status | None:
    statuses = {status for _, status in assertions}
    ranked: tuple[Status, ...] = ("failed", "passed", "skipped")
    return next((status for status in ranked if status in statuses), None)


def _event(test: str, lines: list[str]) -> Event:
    detail = "\n".join(lines[1:]).partition("\n  ...")[0]
    fields = {name: " ".join(value.split()) for name, value in _FIELD.findall(detail)}
    values = [f"{name} {fields[name]}" for name in ("expected", "actual") if name in fields]
    error = ": ".join(filter(None, [lines[0], ", ".join(values)]))
    return _placed(test, error, fields.get("at", ""), detail)


def _placed(test: str, error: str, frame: str, detail: str = "") -> Event:
    place = _PLACE.search(frame)
    # nyc runs a file as a few very long lines.
    line = int(place[2]) if place and int(place[3]) <= MAX_COLUMN else None
    path = place[1] if place else None
    return Event("failed", test, error=error, detail=detail, path=path, line=line)


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    return None if ordered else with_files(arguments, tests, "--(no-)?(only|strict)")


def with_files(
    arguments: Sequence[Word], tests: Sequence[Result], flags: str
) -> ArgumentEdit | None:
    """For a runner that can only be given files. `flags` matches its options that take no value."""
    files = list(dict.fromkeys(test.source for test in tests))
    if not all(files) or any("node_modules" in file for file in files):
        return None
    return ArgumentEdit(drop=operands(arguments, flags), last=files)


RUNNER = Runner(
    name=NAME,
    read=read,
    find=lambda words: after(words, "tape"),
    select=select,
    replaces=("tap", "node"),
)
