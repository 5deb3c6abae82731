"""Slow is not stuck."""

import pytest

from redproof.config import Settings
from redproof.diagnose.time_limits import TimeLimits
from redproof.loop.outcome import Outcome
from redproof.loop.patience import Patience, Signs, Wait, stalled_for
from redproof.loop.symptom import symptoms
from redproof.loop.world import Pace
from support import PYTEST
from workspace_support import workspace_for


@pytest.mark.parametrize(
    ("signs", "now", "stalled"),
    [
        (Signs(test=1, is_in_a_test=True), 22, 21),
        (Signs(test=1, process=15, is_in_a_test=True), 22, None),
        (Signs(test=1, output=301, is_in_a_test=True), 302, 301),
        (Signs(test=100, is_in_a_test=True), 190, None),
        (Signs(), 59, None),
        (Signs(output=2000), 2030, None),
        (Signs(process=300), 301, 301),
    ],
)
def test_a_first_run_goes_on_while_it_makes_progress(signs, now, stalled):
    patience = TimeLimits(Settings()).first("pytest", None, suspects=True)
    assert stalled_for(patience, signs, now) == stalled


def ended(code, seconds, **pace):
    return Outcome(command="t", exit_code=code, seconds={"loop": seconds}, pace=Pace(**pace))


def test_only_a_run_that_passed_says_how_long_the_next_may_take():
    limits = TimeLimits(Settings())
    limits.learn(ended(1, 0.1))
    assert stalled_for(limits.later("t"), Signs(), 200) is None
    limits.learn(ended(0, 4))
    assert [stalled_for(limits.later("t"), Signs(), now) for now in (39, 41)] == [None, 41]


def test_a_hang_is_waited_for_ten_times_as_long_as_a_pass_stands_still():
    limits = TimeLimits(Settings())
    limits.take_for_a_hang(ended(None, 61, stalled=61))
    limits.learn(ended(0, 9, longest_still=1))
    assert [stalled_for(limits.later("t"), Signs(), now) for now in (9, 11)] == [None, 11]


@pytest.mark.parametrize(
    ("first", "patience", "text"),
    [
        ("assert 0", Patience(after_failure=0), "test_a.py::test_a: assert 0"),
        ("pass", Patience(in_a_test=Wait(test=1)), "test_a.py::test_b: Timed out"),
    ],
)
def test_a_run_is_stopped_after_a_failure_or_in_a_stall(repo, first, patience, text):
    tests = f"import time\ndef test_a(): {first}\ndef test_b(): time.sleep(600)\n"
    repo.commit({"test_a.py": tests})
    with workspace_for(repo, PYTEST) as workspace:
        outcome = workspace.run(workspace.red, patience=patience)
    assert [symptom.text for symptom in symptoms(outcome, None)] == [text]
