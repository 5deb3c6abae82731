"""The JSON of Jest, which Vitest also writes, and of Mocha."""

import msgspec

from redproof.model.triage import Line
from redproof.triage.reports.cases import Case, ReportFile, Status, lines_of
from redproof.triage.reports.source import Source

_NOT_RUN = ("skipped", "pending", "todo", "disabled")


class _JestTest(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None
    invocations: int = 1


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    assertion_results: list[_JestTest]
    status: str = ""
    message: str | None = None


class _Jest(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]
    success: bool = True
    was_interrupted: bool = False


def read_jest(source: Source) -> ReportFile | None:
    if not (document := source.fit(_Jest)):
        return None
    report = source.report("jest")
    if not document.success:  # also for a missed coverage threshold, or no test at all
        report.declared = Line(source.line_of("success"), '"success": false')
    if document.was_interrupted:
        report.damage = "is of a run that was interrupted"
    for file in document.test_results:
        cases = [_jest_case(source, file.name, test) for test in file.assertion_results]
        if file.status == "failed" and all(case.status != "failed" for case in cases):
            line = source.line_of(file.message or "")  # it did not load, or a hook failed
            body = lines_of(file.message, line)
            cases += [Case(name=file.name, status="failed", file=file.name, line=line, body=body)]
        for case in cases:
            report.add(case)
    return report


def _jest_case(source: Source, file: str, test: _JestTest) -> Case:
    status: Status = "passed" if test.status == "passed" else "failed"
    error = next(iter(test.failure_messages or ()), "")
    names = (*filter(None, test.ancestor_titles), test.title)
    line = source.line_of(error)
    return Case(
        name=" › ".join(names),
        names=names,
        status="skipped" if test.status in _NOT_RUN else status,
        file=file,
        line=line,
        # Vitest counts no invocations, but keeps the errors of a test that passed in the end.
        retried=test.invocations > 1 or (status == "passed" and bool(error)),
        body=lines_of(error, line),
    )


class _MochaError(msgspec.Struct):
    message: object = None  # a test may throw anything
    stack: object = None


class _MochaTest(msgspec.Struct, rename="camel"):
    title: str
    full_title: str
    file: str | None = None
    current_retry: int = 0
    err: _MochaError | None = None


class _MochaStats(msgspec.Struct):
    failures: int


class _Mocha(msgspec.Struct):
    stats: _MochaStats
    failures: list[_MochaTest]  # hooks too
    passes: list[_MochaTest] = []
    pending: list[_MochaTest] = []


def read_mocha(source: Source) -> ReportFile | None:
    if not (document := source.fit(_Mocha)):
        return None
    report = source.report("mocha")
    if failed := document.stats.failures:
        report.declared = Line(source.line_of("failures"), f'"failures": {failed}')
    for test in document.failures:
        report.add(_mocha_case(source, test, "failed"))
    for test in document.passes:
        report.add(_mocha_case(source, test, "passed"))
    for test in document.pending:
        report.add(_mocha_case(source, test, "skipped"))
    return report


def _mocha_case(source: Source, test: _MochaTest, status: Status) -> Case:
    error = test.err or _MochaError()
    stack = str(error.stack or error.message or "")
    line = source.line_of(stack)
    return Case(
        name=test.full_title,
        names=tuple(filter(None, (test.full_title.removesuffix(test.title).strip(), test.title))),
        status=status,
        file=test.file or "",
        line=line,
        retried=test.current_retry > 0,
        body=lines_of(stack, line),
        command=("npx", "mocha", f"--fgrep={test.full_title}"),
    )
