import pytest

from redproof.ecosystems.runner import Report, Result, Tally
from redproof.loop.outcome import Outcome
from redproof.repair.suite import how_incomplete, how_worse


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


def failing_run(command, **report):
    tally = Tally(passed=1, failed=1)
    results = (Result(("a",), "failed"), Result(("b",), "passed"))
    made = Report(**{"runner": "pytest", "results": results, "tally": tally, **report})
    return Outcome(command=command, exit_code=1, reports=(made,))


@pytest.mark.parametrize("command", ["pytest", "cd app && ruff check . && python -m pytest -q"])
def test_a_suite_may_fail_in_its_last_step(command):
    assert how_incomplete(failing_run(command)) is None


@pytest.mark.parametrize(
    "outcome",
    [
        failing_run("pytest unit && pytest integration"),
        failing_run("pytest && ./smoke.sh"),
        failing_run("make test"),
        failing_run("pytest", tally=None),
        failing_run("pytest", broken=("test_db.py",)),
        failing_run("pytest -x", switches=("--maxfail=0",)),
        Outcome(command="pytest || true", exit_code=0),
        Outcome(command="./check.sh", exit_code=127),
        Outcome(command="pytest", exit_code=None),
    ],
    ids=lambda outcome: outcome.command,
)
def test_a_suite_that_did_not_start_or_may_have_stopped_early_shows_nothing(outcome):
    assert how_incomplete(outcome)
