"""A command may repeat its tests, as `go test -count=200` does. Then one run gives a rate."""

from collections import Counter

from redproof.diagnose.rates import Sample
from redproof.ecosystems.runner import Status
from redproof.loop.outcome import Outcome

# Fewer results by one name may come from as many commands, each with other options.
MIN_REPEATS = 5


def repeats_of(test: str, outcome: Outcome) -> Sample:
    """How often a run failed and passed a test. Nothing, unless it repeated that."""
    statuses = _statuses(test, outcome)
    return Sample(statuses.count("failed"), statuses.count("passed"))


def is_left_to_chance(test: str, outcome: Outcome) -> bool:
    """A test that passes only the first time trips over what it left behind, which is no luck."""
    statuses = _statuses(test, outcome)
    return "failed" in statuses and "passed" in statuses[1:]


def fewest_repeats(outcome: Outcome) -> int:
    """How often every test of a run passed."""
    passes = (
        Counter(r.id for r in each.results if r.status == "passed") for each in outcome.reports
    )
    fewest = min((min(each.values(), default=1) for each in passes), default=1)
    return fewest if fewest >= MIN_REPEATS else 1


def _statuses(test: str, outcome: Outcome) -> list[Status]:
    for report in outcome.reports:
        results = report.called(test)
        is_one_test = len({result.id for result in results}) == 1
        if is_one_test and len(results) >= MIN_REPEATS and report.names_passes:
            return [result.status for result in results]
    return []
