import pytest

from redproof.ecosystems.runner import Report, Result, Tally
from redproof.loop.outcome import Outcome
from redproof.repair.suite import how_worse


def run(named=True, **tests):
    statuses = list(tests.values())
    tally = Tally(**{status: statuses.count(status) for status in set(statuses)})
    shown = [Result(name, status) for name, status in tests.items() if named or status == "failed"]
    report = Report(runner="pytest", results=tuple(shown), tally=tally)
    return Outcome(command="t", exit_code=int(tally.failed > 0), reports=(report,))


BEFORE = {"a": "failed", "b": "passed", "c": "passed"}


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("after", "worse"),
    [
        ({"a": "passed", "b": "failed", "c": "passed"}, True),
        ({"a": "passed", "b": "skipped", "c": "passed"}, True),
        ({"a": "passed", "c": "passed"}, True),
        ({"a": "passed", "b": "passed", "c": "passed"}, False),
        ({"a": "passed", "renamed": "passed", "c": "passed", "new": "passed"}, False),
    ],
)
def test_breaking_skipping_or_dropping_a_test_is_worse(named, after, worse):
    assert bool(how_worse(run(named, **BEFORE), run(named, **after))) == worse


def test_passes_that_are_named_only_beside_a_failure_are_not_gone():
    before = run(**BEFORE)
    assert how_worse(before, run(named=False, a="passed", b="passed", c="passed")) is None
    assert "2 passed, against 2" in how_worse(before, run(named=False, a="passed", c="passed"))


def test_a_command_that_names_no_test_is_judged_by_its_end():
    passing, failing = Outcome(command="t", exit_code=0), Outcome(command="t", exit_code=2)
    assert how_worse(passing, failing) == "it now ends with code 2"
    assert how_worse(failing, Outcome(command="t", exit_code=None)) == "it timed out"
    assert how_worse(failing, passing) is None
