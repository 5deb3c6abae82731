"""Whether everything ran, and nothing failed but the tests that are named.

Each function gives the reason to doubt it, or None.
"""

import os
import re
from collections.abc import Sequence

from redproof.ecosystems.runner import STOPS, FailedCall, Report
from redproof.ecosystems.site import Site
from redproof.loop.outcome import Outcome
from redproof.loop.recording import runner_of
from redproof.text import count, one_line

# As pytest-cov, Jest, Vitest, nyc, c8 and Node word it.
_COVERAGE_MISSED = re.compile(
    r"^(?:FAIL Required test coverage|ERROR: Coverage failure: )"
    r"|^(?:Jest|ERROR): .*(?:threshold|Coverage data for)|coverage does not meet threshold",
    re.MULTILINE,
)
# Some tools measure no coverage once a test has failed, so saying nothing is not enough.
_COVERAGE_MEASURED = re.compile(
    r"^Required test coverage of \S+ reached|^(?:[#ℹ] )?[Aa]ll files +\||^=+ Coverage summary",
    re.MULTILINE,
)


def failed_reports(outcome: Outcome) -> list[Report]:
    return [report for report in outcome.reports if report.tally and report.tally.failed]


def why_broken(outcome: Outcome) -> str | None:
    """Whether something else went wrong than tests failing."""
    if outcome.exit_code is None or outcome.exit_code >= 124:  # as from `timeout`, or a signal
        return "the command was stopped, or crashed"
    for report in outcome.reports:
        if report.broken:
            return f"{report.broken[0]} failed outside a test"
        if report.tally is None or any(each.status == "unfinished" for each in report.results):
            return f"{report.runner} did not reach its end"
    if outside := [failure.message for failure in outcome.failures if not failure.test]:
        return f"something failed outside a test: {one_line(outside[0], 100)}"
    return None


def why_partial(outcome: Outcome, call: Sequence[str], site: Site) -> str | None:
    """Whether the failed tests may hide something that was not run, not named or not checked."""
    report, *others = failed_reports(outcome)
    if others:
        return "tests failed in more than one run of a runner"
    told = {failure.test for failure in outcome.failures}
    failed = [each for each in report.results if each.status == "failed" and not each.group]
    named = sum(each.id in told for each in failed)
    assert report.tally
    if untold := max(report.tally.failed, len(failed)) - named:
        return f"the error of {count(untold, 'failed test')} could not be read"
    if _COVERAGE_MISSED.search(outcome.text):
        return "a coverage threshold was missed"
    why = runner_of(report).why_partial(FailedCall(call, os.environ, outcome.text, report, site))
    if why := why or (STOPS if report.stopped_at_failure else None):
        return f"{report.runner}'s run was not complete: {why}"
    return None


def why_still_failing(first: Outcome, rerun: Outcome) -> str | None:
    """A rerun whose tests all passed shows whatever else fails, such as a check at the end."""
    if rerun.exit_code == 0:
        return None
    if not _COVERAGE_MISSED.search(rerun.text):
        return f"the rerun exits {rerun.exit_code} though its tests passed"
    if not _COVERAGE_MEASURED.search(first.text):  # a few tests will always miss the threshold
        return "nothing shows that the whole run met its coverage threshold"
    return None
