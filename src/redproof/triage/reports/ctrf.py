"""The Common Test Report Format."""

import msgspec

from redproof.model.triage import Line
from redproof.triage.reports.cases import Case, ReportFile, Status, lines_of
from redproof.triage.reports.source import Source

_STATUS: dict[str, Status] = {"passed": "passed", "skipped": "skipped", "pending": "skipped"}


class _Test(msgspec.Struct, rename="camel"):
    name: str
    status: str
    suite: list[str] | str | None = None
    message: str | None = None
    trace: str | None = None
    file_path: str | None = None
    line: int | None = None
    retries: int | None = None
    flaky: bool | None = None


class _Summary(msgspec.Struct):
    failed: int


class _Results(msgspec.Struct):
    summary: _Summary
    tests: list[_Test]


class _Report(msgspec.Struct):
    results: _Results


def read(source: Source) -> ReportFile | None:
    if not (document := source.fit(_Report)):
        return None
    report = source.report("ctrf")
    if failed := document.results.summary.failed:
        report.declared = Line(source.line_of("failed"), f'"failed": {failed}')
    for test in document.results.tests:
        report.add(_case(source, test))
    return report


def _case(source: Source, test: _Test) -> Case:
    status = _STATUS.get(test.status, "failed")
    if test.status == "other" and not (test.message or test.trace):
        status = "skipped"
    groups = [test.suite] if isinstance(test.suite, str) else test.suite or []
    failed = status == "failed"
    return Case(
        name=" › ".join([*(group for group in groups if group not in test.name), test.name]),
        names=(*groups, test.name),
        status=status,
        file=test.file_path or "",
        file_line=test.line,
        line=source.line_of(test.name) if failed else 1,
        retried=bool(test.retries or test.flaky),
        message=test.message or "",
        body=lines_of(test.trace, source.line_of(test.trace or "")) if failed else [],
    )
