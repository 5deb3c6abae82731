"""A few tests miss any coverage threshold, so it is the whole run that must have met it."""

import pytest

from redproof.ecosystems.runner import Report, Result, Tally
from redproof.ecosystems.site import Site
from redproof.loop.outcome import Outcome
from redproof.model.triage import Failure
from redproof.quarantine.whole import why_partial, why_still_failing

PYTEST_MISSED = "FAIL Required test coverage of 90% not reached. Total coverage: 50.00%"
JEST_MISSED = 'Jest: "global" coverage threshold for lines (90%) not met: 50%'


@pytest.mark.parametrize(
    ("whole_run", "rerun", "is_whole"),
    [
        ("Required test coverage of 90% reached. Total coverage: 95.00%", PYTEST_MISSED, True),
        (PYTEST_MISSED, PYTEST_MISSED, False),
        ("", PYTEST_MISSED, False),
        ("All files |  95 |", JEST_MISSED, True),
        (f"All files |  50 |\n{JEST_MISSED}", JEST_MISSED, False),
        ("All files |  95 |", "Too little is covered, says a tool that we do not know.", False),
    ],
)
def test_a_threshold_must_be_seen_to_be_met(tmp_path, whole_run, rerun, is_whole):
    report = Report(runner="pytest", tally=Tally(3, 1), results=(Result(("a",), "failed"),))
    failure = Failure(tool="pytest", message="late", signature="", test="a")
    first = Outcome(command="", exit_code=1, text=whole_run, reports=(report,), failures=(failure,))

    doubt = why_partial(first, ["pytest"], Site(root=tmp_path, folder=tmp_path))
    doubt = doubt or why_still_failing(first, Outcome(command="", exit_code=1, text=rerun))

    assert (doubt is None) == is_whole
