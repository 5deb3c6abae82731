"""Build the red loop: see the failure, cut the command down to it, and see it again."""

from dataclasses import replace

from redproof.diagnose import trace
from redproof.diagnose.inquiry import Inquiry, Unsteady
from redproof.diagnose.scenario import minimise
from redproof.diagnose.trials import Trial
from redproof.loop.narrowing import narrow
from redproof.loop.symptom import Symptom, refocus
from redproof.loop.world import World
from redproof.text import common_start

MIN_STEADY_WORDING = 6


def one_test_each(symptom: Symptom) -> list[Symptom]:
    """Tests that fail alike may still do so for independent reasons."""
    if len(symptom.tests) < 2 or symptom.hang:
        return [symptom]
    error = symptom.text.partition(" other test")[2].partition(": ")[2]
    return [
        replace(
            symptom,
            text=f"{test}: {error}",
            tests=(test,),
            failures=tuple(failure for failure in symptom.failures if failure.test == test),
        )
        for test in symptom.tests
    ]


def build_loop(inquiry: Inquiry) -> None:
    """Make `inquiry.red` the smallest loop that is red, and tell whether it is steadily so."""
    try:
        if not _narrow(inquiry):
            _see_again(inquiry, inquiry.red)
        if {"red", "green"} <= set(inquiry.verdicts(inquiry.red)):
            raise Unsteady
        known = len(inquiry.narrowed)
        minimise(inquiry)
        inquiry.scenario = tuple(inquiry.narrowed[known:])
    except Unsteady:
        inquiry.measure()


def _narrow(inquiry: Inquiry) -> bool:
    symptom = inquiry.symptom
    command = narrow(inquiry.red.command, symptom, symptom.red)
    if command is None:
        tally = symptom.red.tally
        if symptom.tests and tally and tally.passed + tally.failed == len(symptom.tests):
            inquiry.alone = "red"
        return False
    alone = replace(inquiry.red, command=command)
    trial = _see_again(inquiry, alone)
    if inquiry.verdict(trial) == "green":
        # Either other tests matter, or chance does; a second look tells most of them apart.
        trial = inquiry.trials.run(alone, "the failing test alone, again")
    inquiry.alone = inquiry.verdict(trial)
    if inquiry.alone != "red":
        return False
    inquiry.red, inquiry.symptom = alone, refocus(inquiry.symptom, trial.outcome)
    inquiry.learn("It fails with the other tests left out.")
    return True


def _see_again(inquiry: Inquiry, world: World) -> Trial:
    what = "the red state again" if world == inquiry.suite else "the failing test alone"
    trial = inquiry.trials.run(world, what, trace.INJECT if inquiry.can_trace else None)
    if inquiry.verdict(trial) == "other" and inquiry.can_trace:
        trial = inquiry.trials.run(world, f"{what}, untraced")
        inquiry.can_trace = inquiry.verdict(trial) == "other"
    if inquiry.verdict(trial) == "other":
        _allow_for_changing_values(inquiry, trial)
    return trial


def _allow_for_changing_values(inquiry: Inquiry, trial: Trial) -> None:
    """An error that quotes a random value never reads the same twice: go by its steady start."""
    symptom = inquiry.symptom
    again = [f for f in trial.outcome.failures if f.test and f.test in symptom.tests]
    if again and symptom.failures and not symptom.expect:
        start = common_start(symptom.failures[0].message, again[0].message)
        if len(steady := start.rstrip("0123456789.-'\" ")) >= MIN_STEADY_WORDING:
            inquiry.symptom = replace(symptom, expect=steady)
            inquiry.learn(f"The error's values change from run to run; red means `{steady}…`.")
