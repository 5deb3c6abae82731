"""`go test -json`. Tests interleave, and only the events say whose each line is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from redproof.ecosystems.go.logs.gotest import LOGGED, error_in, rerun
from redproof.model.triage import Kind, Line
from redproof.triage.fallback import grade
from redproof.triage.reports.cases import Case, ReportFile, Status, Text
from redproof.triage.reports.source import Source

_MAX_LINE = 1 << 20
_OPENS = re.compile(r'\s*\{(?:"(?:Time|ImportPath)": ?"[^"]*", ?)?"Action": ?"')
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- (?:FAIL|PASS|SKIP): |# |(?:FAIL|PASS|ok)(?:\s|$))")
_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


_DECODER = msgspec.json.Decoder(_Event)


def read(source: Source) -> ReportFile | None:
    if not _OPENS.match(source.head):
        return None
    run = _Run()
    for number, line in enumerate(_lines(source.texts()), 1):
        try:
            event = _DECODER.decode(line)
        except (msgspec.DecodeError, RecursionError):
            run.stray(number, line)
        else:
            run.take(number, event)
    return run.finish(source.report("go"))


class _Run:
    def __init__(self) -> None:
        self._output: dict[tuple[str, str], Text] = defaultdict(Text)  # by package and test
        self._running: dict[str, dict[str, int]] = {}  # by package, each open test and its line
        self._ended: dict[str, dict[str, Case]] = defaultdict(dict)  # in this run of the package
        self._cases: dict[tuple[str, str], Case] = {}
        self._stray = Text()

    def stray(self, number: int, line: str) -> None:
        """Older versions print a compiler's errors as plain text."""
        if not line.startswith("{"):
            self._stray.add(number, line + "\n")

    def take(self, number: int, event: _Event) -> None:
        package, test = event.package, event.test
        if event.action in ("output", "build-output"):
            self._output[event.import_path or package, test].add(number, event.output)
        elif event.action in ("start", "run"):
            self._running.setdefault(package, {}).update({test: number} if test else {})
        elif event.action in _STATUS and test:
            self._end_test(package, test, _STATUS[event.action], number)
        elif event.action in _STATUS:
            self._end_package(event, number)

    def finish(self, report: ReportFile) -> ReportFile:
        if self._running:
            report.damage = "is cut off"
        for case in [*self._cases.values(), *(c for d in self._ended.values() for c in d.values())]:
            report.add(case)
        if not report.counts["failed"] and any(grade(at.text) for at in self._stray.lines()):
            report.add(_case("", "", self._stray.lines(), 1, "build"))
        return report

    def _end_test(self, package: str, test: str, status: Status, number: int) -> None:
        self._running.get(package, {}).pop(test, None)
        lines = self._output.pop((package, test), Text()).lines()
        ended = self._ended[package]
        if test in ended and ended[test].status == "failed":  # -count=N: any failure stands
            return
        if status != "failed":
            ended[test] = Case(name=test, names=(package, test), status=status, line=number)
            return
        ended[test] = _case(package, test, lines, number)
        inner = (case for name, case in ended.items() if name.startswith(f"{test}/"))
        told = any(LOGGED.match(at.text) for at in lines)
        ended[test].group = not told and any(case.status == "failed" for case in inner)

    def _end_package(self, event: _Event, number: int) -> None:
        package, failed = event.package, event.action == "fail"
        lines = self._output.pop((package, ""), Text()).lines()
        # A crash or a time-out ends the package before its test; benchmarks have no last event.
        for test, line in reversed(self._running.pop(package, {}).items()):
            spoke = any(not _FRAMING.match(at.text) for at in self._output[package, test].lines())
            explained = any(case.status == "failed" for case in self._ended[package].values())
            status: Status = "failed" if spoke or not explained else "skipped"
            self._end_test(package, test, status if failed else "passed", line)
        ended = self._ended.pop(package, {})
        if failed and not any(case.status == "failed" for case in ended.values()):
            built = self._output[event.failed_build, ""].lines() if event.failed_build else []
            unbuilt = built or any("[build failed]" in at.text for at in lines)
            kind: Kind = "build" if unbuilt else "test"
            ended[""] = _case(package, "", built or lines, number, kind)
        # A rerun, as by gotestsum, takes only tests that failed.
        before = {test: self._cases.get((package, test)) for test in ended}
        is_rerun = all(case and case.status == "failed" for case in before.values())
        for test, case in ended.items():
            earlier = before[test]
            if not (earlier and earlier.status == "failed") or is_rerun:
                case.retried = is_rerun
                self._cases[package, test] = case


def _case(package: str, test: str, lines: list[Line], number: int, kind: Kind = "test") -> Case:
    body = [line for line in lines if not _FRAMING.match(line.text)] or lines
    message, place = error_in([test, *(line.text for line in body)])
    if kind == "build":
        message, place = "", None
    return Case(
        name=test,
        names=(package, test) if test else (package,),
        status="failed",
        line=body[0].line if body else number,
        kind=kind,
        message=message,
        body=body,
        place=place or (None if kind == "build" else ("", None)),  # a stack ends in Go's own files
        command=rerun(package, test) if test and not package.startswith("-") else (),
    )


def _lines(texts: Iterable[str]) -> Iterator[str]:
    rest = ""
    for text in texts:
        *lines, rest = (rest + text).split("\n")
        rest = rest[:_MAX_LINE]
        yield from lines
    yield rest
