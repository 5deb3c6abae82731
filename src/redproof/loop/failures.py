"""Join what triage read in a run's output with what its runners recorded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from redproof.code.paths import is_test
from redproof.ecosystems.runner import Error, Report, Result, spelling
from redproof.ecosystems.site import Site
from redproof.loop.recording import runner_of
from redproof.model.triage import Failure
from redproof.triage.signature import sign

MAX_CHECKS = 200


def with_failed_tests(report: Report, failures: Iterable[Failure]) -> Report:
    """For a runner whose failed tests only triage reads, spelt as triage spells them."""
    if not (report.tally and report.tally.failed) or any(
        result.status == "failed" for result in report.results
    ):
        return report
    names = dict.fromkeys(f.test for f in failures if f.test and f.tool == report.runner)
    failed = [Result((name,), "failed") for name in names if name not in report.broken]
    return replace(report, results=(*report.results, *failed))


def joined(
    read: Sequence[Failure], reports: Sequence[Report], *, finished: bool
) -> tuple[list[Failure], list[Error]]:
    """Every failure, and each recorded error with the failure that stands for it."""
    replacing = [report for report in reports if report.errors and runner_of(report).replaces]
    failures = _replaced(read, replacing) if replacing else list(read)
    failures = [each for failure in failures if (each := _as_reported(failure, reports))]
    errors = [
        replace(error, failure=failure)
        for report in replacing
        for error in report.errors
        if (failure := _as_reported(error.failure, reports))
    ]
    untaken: dict[str, list[Failure]] = {}
    for failure in failures:
        if failure.test:
            untaken.setdefault(failure.test, []).append(failure)
    # Where the output names failed tests, one that it lacks belongs to a run that a test started.
    adds = not (finished and untaken)
    for error in (e for report in reports if report not in replacing for e in report.errors):
        printed = untaken.get(error.failure.test or "")
        if printed:
            errors.append(replace(error, failure=printed.pop(0), message=error.failure.message))
        elif printed is None and adds:
            failures = [f for f in failures if f.test or not _is_part_of(f, error)]
            failures.append(error.failure)
            errors.append(error)
    return list(dict.fromkeys(failures)), errors


def _is_part_of(failure: Failure, error: Error) -> bool:
    return not failure.tool or failure.message in error.raised


def _replaced(failures: Sequence[Failure], reports: Sequence[Report]) -> list[Failure]:
    """Put the runners' own accounts in place of what was read from their output."""
    errors = [error for report in reports for error in report.errors]
    tools = {tool for report in reports for tool in runner_of(report).replaces}
    others = {f.message for f in failures if f.tool not in tools}
    quoted = {m for e in errors if others for text in [e.printed] for m in others if m in text}
    told = {error.failure.test for error in errors}

    def gives_way(failure: Failure) -> bool:
        # A runner may have recorded no error for some of its failed tests.
        is_untold = any(
            result.status == "failed" and result.id not in told
            for report in reports
            for result in report.called(failure.test or "")
        )
        return not is_untold and (failure.tool in tools or failure.message in quoted)

    first = next((at for at, each in enumerate(failures) if gives_way(each)), len(failures))
    recorded = {error.failure.signature: error.failure for error in errors}
    later = [failure for failure in failures[first:] if not gives_way(failure)]
    return [*failures[:first], *recorded.values(), *later]


def _as_reported(failure: Failure, reports: Sequence[Report]) -> Failure | None:
    """Spell a test as its runner does. A file or hook that broke is no test: it will never pass."""
    name = failure.test
    if name is None:
        return failure
    failed = [(r, each) for r in reports for each in r.called(name) if each.status == "failed"]
    if failed and all(each.group and runner_of(r).groups_only_sum_up for r, each in failed):
        return None
    if named := {each.id for _, each in failed}:
        return msgspec.structs.replace(failure, test=named.pop() if len(named) == 1 else name)
    broken = [each for report in reports for each in report.broken]
    if name in broken or any(spelling(each).endswith(spelling(name)) for each in broken):
        return msgspec.structs.replace(failure, test=None, path=failure.path or name)
    return failure


def checks(failures: Sequence[Failure], site: Site) -> dict[Failure, str]:
    """A digest of the assertion at which each failed, where the output leads to one."""
    found, sources = {}, dict[str, list[str]]()
    for failure in failures[:MAX_CHECKS]:
        if not (failure.test and failure.path and failure.line):
            continue
        if failure.path not in sources:
            files = site.find(failure.path)
            sources[failure.path] = site.read(files[0]).split("\n") if len(files) == 1 else []
        lines = [line.strip() for line in sources[failure.path][failure.line - 1 :][:2]]
        statement = "".join(lines if lines and lines[0].endswith(("(", "{")) else lines[:1])
        # Elsewhere, the line is part of what history may have changed.
        if statement and (is_test(failure.path) or "assert" in statement):
            found[failure] = sign(re.sub(r"""[\s'"`;]""", "", statement))
    return found
