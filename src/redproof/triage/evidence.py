"""Gather what a log holds against the job: tools' findings, or failing that its likeliest error."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice

from redproof.config import TriageSettings
from redproof.triage.diffs import read_diffs
from redproof.triage.fallback import Grade, graded_lines
from redproof.triage.finding import Finding, Reader
from redproof.triage.last_words import last_words, silence
from redproof.triage.log import Log
from redproof.triage.patterns import read_patterns
from redproof.triage.retries import more_failed, passed_on_retry
from redproof.triage.steps import LogJob
from redproof.triage.tools import all_readers
from redproof.triage.transient import is_staged, is_transient

MAX_FAILURES = 1000
_MAX_READ = 5000  # from one reader, excused lines included

Discounted = Callable[[str], bool]


@dataclass(frozen=True)
class LogEvidence:
    findings: list[Finding]
    grades: dict[int, Grade]
    exact: bool  # a test runner, a compiler, a linter or the user's pattern named the failure


def gather(
    whole: Log, job: LogJob, settings: TriageSettings, discounted: Discounted
) -> LogEvidence:
    if job.outcome == "passed":
        return LogEvidence([], {}, exact=False)
    tools = all_readers()
    log = whole.focus(_spans(job))
    printed = log.unannotated()

    def read(readers: Iterable[Reader]) -> list[Finding]:
        return _read(printed, readers, lambda index: discounted(log.lines[index]))

    diffs = read([read_diffs])
    tests, excuses = _counted(read(tools.tests))
    quoted = {index for finding in diffs + excuses for index in finding.span}
    grades = {i: grade for i, grade in graded_lines(log, discounted).items() if i not in quoted}
    own = read([lambda _: read_patterns(log, settings)])
    if passed_on_retry(log, job, tests, grades):
        retried = {index for test in tests for index in test.span}
        others = [f for f in own + read(tools.checkers) if f.index not in retried]
        return LogEvidence(others[:MAX_FAILURES], grades, exact=True)
    tests.sort(key=lambda test: test.aftermath)
    known = tests + _outside(read(tools.checkers), tests) or read(tools.last_resorts)
    outages = [test for test in tests if is_transient(test.message)]
    partial = bool(outages) and more_failed(log, job, known, grades)
    for test in outages:
        if partial or is_staged(log.lines[test.span.start : test.span.stop]):
            test.transient = False
    if exact := _with_patterns(known, own):
        return LogEvidence(exact[:MAX_FAILURES], grades, exact=True)
    wrappers = [finding for finding in read(tools.wrappers) if finding.index not in quoted]
    findings = last_words(log, job, grades, wrappers, diffs)
    if not findings and job.outcome == "failed":
        # A step that only passes on a verdict: the tests ran earlier, and were allowed to fail.
        earlier = whole.focus([range(job.steps[0].output.start)])
        tests, _ = _counted(_read(earlier, tools.tests, lambda index: discounted(log.lines[index])))
        if tests:
            # They may be the reason, or not: that is no ground for promising a green rerun.
            return LogEvidence(
                [replace(test, transient=False) for test in tests[:MAX_FAILURES]],
                grades,
                exact=True,
            )
        findings = [silence(log, job.steps[0], discounted)]
    return LogEvidence(findings, grades, exact=False)


def _spans(job: LogJob) -> list[range]:
    spans = []
    for step in job.steps:
        spans.append(step.output)
        if step.verdict is not None and step.verdict not in step.output:
            spans.append(range(step.verdict, step.verdict + 1))
    return spans


def _read(log: Log, readers: Iterable[Reader], discounted: Callable[[int], bool]) -> list[Finding]:
    found: dict[int, Finding] = {}
    for read in readers:
        for finding in islice(read(log), _MAX_READ):
            if not all(map(discounted, (finding.index, *finding.also))):
                found.setdefault(finding.index, finding)
    return [found[index] for index in sorted(found)]


def _counted(found: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The failures that count, and those that their runner excuses."""
    tests: list[Finding] = []
    last = None  # they come in order, so only the last test that printed anything can hold one
    for finding in found:
        inner = last and finding.index in last.printed and finding.tool != last.tool
        if finding.kind != "none" and not inner:
            tests.append(finding)
            last = finding if finding.printed else last
    return tests, [f for f in found if f.kind == "none"]


def _with_patterns(found: list[Finding], own: list[Finding]) -> list[Finding]:
    """A user's pattern that matches inside a known failure describes it; elsewhere it is one."""
    owners = {index: finding for finding in found for index in finding.span} if own else {}
    for match in own:
        if owner := owners.get(match.index):
            owner.transient = match.transient
            owner.kind = owner.kind if match.kind == "other" else match.kind
    return found + [match for match in own if match.index not in owners]


def _outside(checks: list[Finding], tests: list[Finding]) -> list[Finding]:
    """A compiler's error that a failing test quotes is not a second failure."""
    quoted = {index for test in tests for index in test.span} if checks else set()
    return [check for check in checks if check.index not in quoted]
