"""Is the suite any worse with a fix than without it? Pure."""

import re
from collections.abc import Iterable, Iterator

from redproof.loop.calls import scripts
from redproof.loop.green import doubt_about_suite
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import CHECKS, ending
from redproof.shell.steps import steps
from redproof.text import count, one_line


def failing(outcome: Outcome) -> set[str]:
    named = (failure.test for failure in outcome.failures if failure.test)
    return {*named, *outcome.having("failed", "unfinished")}


def how_worse(before: Outcome, after: Outcome) -> str | None:
    return next(_losses(before, after), None)


def how_incomplete(outcome: Outcome) -> str | None:
    """Why a run cannot be taken to have tried every test. Only one that fails needs evidence."""
    if outcome.timed_out:
        return "it timed out"
    if outcome.phase != "loop":
        return f"its {outcome.phase} failed"
    for report in outcome.reports:
        if report.broken:
            return f"{report.broken[0]} could not be loaded"
        if report.tally and report.tally.failed and "--maxfail=0" in report.switches:
            return f"{report.runner} stopped at a failure"
    if outcome.kind not in CHECKS and (doubt := doubt_about_suite(outcome, outcome)):
        return doubt
    if outcome.exit_code == 0 or _failed_in_its_last_step(outcome):
        return None
    return f"it ends with code {outcome.exit_code}, and nothing shows that all of it ran"


def summary(outcome: Outcome) -> str:
    if outcome.timed_out:
        return "timed out"
    if tally := outcome.tally:
        return f"{tally.passed} passed, {tally.failed} failed, {tally.skipped} skipped"
    return f"exit code {outcome.exit_code}"


def _failed_in_its_last_step(outcome: Outcome) -> bool:
    """A step that fails hides those after it, and nobody can see the steps of a script."""
    lines = [outcome.command, *scripts(outcome.command, outcome.text)]
    outer, inner = steps(lines[0]), steps(lines[-1])
    if len(lines) > 2 or not outer or not inner:
        return False
    if len(lines) == 2 and any(scripts(step.text, outcome.text) for step in outer[:-1]):
        return False
    if report := outcome.last_report:
        called = [call.words for call in outcome.called[report.runner]]
        has_failed = report.tally is not None and report.tally.failed > 0
        return has_failed and all(words in inner[-1].commands for words in called)
    tools = {failure.tool for failure in outcome.failures}
    named = [tools <= {*re.findall(r"[\w-]+", step.text)} for step in inner]
    return outcome.kind in CHECKS and bool(tools) and named == [False] * len(named[1:]) + [True]


def _losses(before: Outcome, after: Outcome) -> Iterator[str]:
    if after.timed_out:
        yield "it timed out"
    if after.phase != "loop":
        yield f"its {after.phase} failed: {after.summary}"
    if broken := failing(after) - failing(before):
        yield f"it breaks {_some(broken)}"
    known = {failure.signature for failure in before.failures}
    for failure in after.failures if after.exit_code else ():
        if failure.test is None and failure.signature not in known:
            yield f"it has a new failure: {one_line(failure.message)}"
    if silenced := before.passed & after.skipped:
        yield f"it skips {_some(silenced)}"
    # Tests may be renamed, and some runners put a random value in a name.
    gone, new = _gone(before, after), after.passed - before.passed - failing(before)
    if len(gone) > len(new):
        yield f"it no longer runs {_some(gone)}"
    yield from _fewer(before, after)
    unexplained = after.exit_code and not after.failures and ending(after) != ending(before)
    if unexplained or (after.exit_code and before.exit_code == 0):
        yield f"it now ends with code {after.exit_code}"


def _gone(before: Outcome, after: Outcome) -> frozenset[str]:
    """Vitest names a file's passes only while it fails. Then the counts must tell."""
    terse = {report.runner for report in after.reports if report.tally and not report.names_passes}
    unnamed = {r.id for report in before.reports if report.runner in terse for r in report.results}
    return before.passed - after.passed - unnamed


def _fewer(before: Outcome, after: Outcome) -> Iterator[str]:
    was, now = before.tally, after.tally
    if was is None or now is None:
        return
    # A failure that is gone must have become a pass.
    if now.passed < was.passed + (now.failed < was.failed):
        yield f"{now.passed} passed, against {was.passed} and {was.failed} failed without the fix"
    if now.failed > was.failed:
        yield f"{now.failed} failed, against {was.failed} without the fix"
    # Tests that could not be loaded before may skip themselves now.
    if now.skipped > was.skipped and now.passed + now.failed <= was.passed + was.failed:
        yield f"it skips {now.skipped - was.skipped} more"


def _some(tests: Iterable[str]) -> str:
    first, *others = sorted(tests)
    return first + (f" and {count(len(others), 'other test')}" if others else "")
