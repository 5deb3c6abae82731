"""A command may repeat its tests, as `go test -count=200` does. Then one run gives a rate."""

from collections import Counter

from redproof.diagnose.rates import Sample
from redproof.ecosystems.runner import Report, Status
from redproof.loop.outcome import Outcome
from redproof.loop.recording import runner_of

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
    fewest = min(map(_fewest_passes, outcome.reports), default=1)
    return fewest if fewest >= MIN_REPEATS else 1


def _fewest_passes(report: Report) -> int:
    passes = Counter(result.id for result in report.results if result.status == "passed")
    return min(passes.values(), default=1) if runner_of(report).names_are_unique else 1


def _statuses(test: str, outcome: Outcome) -> list[Status]:
    for report in outcome.reports:
        results = report.called(test) if runner_of(report).names_are_unique else []
        is_one_test = len({result.id for result in results}) == 1
        if is_one_test and len(results) >= MIN_REPEATS and report.names_passes:
            return [result.status for result in results]
    return []
