"""Build the red loop: see the failure, cut the command down to it, and see it again."""

from dataclasses import dataclass, replace
from functools import partial

from redproof.diagnose import trace
from redproof.diagnose.causes.code import family as code
from redproof.diagnose.causes.twin.control import confirm_red, is_red_in_the_tree
from redproof.diagnose.experiments import Experiments, OutOfBudget, Trial
from redproof.diagnose.first_run import first_run
from redproof.diagnose.inquiry import Inquiry, Unsteady
from redproof.diagnose.lookahead import WATCHED
from redproof.diagnose.minimise import minimise
from redproof.diagnose.overlap import use_idle_cores
from redproof.loop.judge import judge
from redproof.loop.narrowing import naming_tests, narrowings, others_run
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import Symptom, refocus, symptoms
from redproof.loop.world import World
from redproof.text import count

# Behind a wrapper, only a run shows whether a narrowed command works.
MAX_NARROWINGS = 3

# Whoever asks has seen it fail, so one green run does not settle it...
TRIES = 5
# ...but unless we are told what to expect, only a quick command is run more than twice.
QUICK_SECONDS = 10
_PREPARE = "Set `setup` and `build` under [loop] to what a fresh clone needs."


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
        if not (_narrow(inquiry) or is_red_in_the_tree(inquiry)):
            _see_again(inquiry, inquiry.red, "the red state again")
        if inquiry.is_unsteady(inquiry.red):
            raise Unsteady
        known = len(inquiry.narrowed)
        minimise(inquiry)
        inquiry.scenario = tuple(inquiry.narrowed[known:])
        use_idle_cores(inquiry)
    except Unsteady:
        inquiry.measure()
    try:
        with inquiry.expecting(partial(code.first_experiment, inquiry), traced=True):
            confirm_red(inquiry)
    except Unsteady:
        inquiry.measure()
        confirm_red(inquiry)


def _narrow(inquiry: Inquiry) -> bool:
    """Whether the loop is now another command, which has been seen to be red."""
    symptom, tally = inquiry.symptom, inquiry.symptom.red.tally
    commands = narrowings(symptom)[:MAX_NARROWINGS]
    if not commands and symptom.tests and tally and tally.ran == len(symptom.tests):
        inquiry.alone = "red"
    for command in commands:
        alone = replace(inquiry.red, command=command)
        trial = _see_again(inquiry, alone)
        others = others_run(symptom, trial.outcome)
        if others and others >= others_run(symptom, symptom.red):
            continue  # the runner never got the arguments
        if inquiry.verdict(trial) == "green":
            # Either other tests matter, or chance does; a second look tells most of them apart.
            trial = inquiry.experiments.run(alone, "the failing test alone, again")
        verdict = inquiry.verdict(trial)
        if not others and (verdict != "other" or judge(symptom, trial.outcome).reached):
            inquiry.alone, inquiry.by_itself = verdict, alone
        if verdict == "red":
            _adopt(inquiry, alone, trial)
            if not others:
                inquiry.learn("It fails with the other tests left out.", (alone, "red"))
            return True
        if inquiry.alone:
            break
    return _name_passes(inquiry)


def _name_passes(inquiry: Inquiry) -> bool:
    """Unless the runner names the tests that pass, one that is gone cannot be told from them."""
    command = naming_tests(inquiry.symptom.red) if inquiry.symptom.tests else None
    if command is None:
        return False
    naming = replace(inquiry.red, command=command)
    trial = _see_again(inquiry, naming, "the red state, naming every test")
    if inquiry.verdict(trial) == "red":
        _adopt(inquiry, naming, trial)
    return inquiry.red == naming


def _adopt(inquiry: Inquiry, world: World, trial: Trial) -> None:
    inquiry.red, inquiry.symptom = world, refocus(inquiry.symptom, trial.outcome)


def _see_again(inquiry: Inquiry, world: World, what: str = "the failing test alone") -> Trial:
    inject = trace.INJECT | WATCHED if inquiry.can_trace else None
    trial = inquiry.experiments.run(world, what, inject)
    if inquiry.verdict(trial) == "other" and inquiry.can_trace:
        trial = inquiry.experiments.run(world, f"{what}, untraced")
        inquiry.can_trace = inquiry.verdict(trial) == "other"
    inquiry.allow_for(trial)
    return trial


@dataclass(frozen=True)
class Obstacle:
    problem: str
    advice: str


def first_red(experiments: Experiments) -> tuple[Trial, list[Symptom]]:
    """The first run that fails, or the last that was tried, with what it shows."""
    request, spent = experiments.request, 0.0
    insisted = request.tries or request.expect
    trial = first_run(experiments)
    for _ in range(1, request.tries or TRIES):
        spent += trial.outcome.duration
        is_quick = spent + trial.outcome.duration < QUICK_SECONDS
        # A control run in the user's tree would be the second look.
        is_only_look = experiments.count == 1 and experiments.workspace.why_no_control()
        if symptoms(trial.outcome, None) or not (insisted or is_quick or is_only_look):
            break
        try:
            trial = experiments.run(experiments.workspace.red, "the command as given")
        except OutOfBudget:
            if insisted:
                raise
            break
    return trial, symptoms(trial.outcome, request.expect)


def obstacle(experiments: Experiments, trial: Trial, shown: list[Symptom]) -> Obstacle | None:
    """Why the run says nothing of the user's failure, either way."""
    outcome = trial.outcome
    if reason := experiments.blind:
        return Obstacle(f"The loop does not run the checkout's code: {reason}", _PREPARE)
    if outcome.phase == "setup":
        ended = "it timed out" if outcome.timed_out else outcome.summary
        return Obstacle(f"A fresh checkout could not be set up: {ended}", _PREPARE)
    if outcome.exit_code == 0 and not shown:
        return _hollow_pass(outcome)
    return None


def _hollow_pass(outcome: Outcome) -> Obstacle | None:
    last, tally = outcome.last_report, outcome.tally
    if last and (last.broken or (last.tally and last.tally.failed)):
        return Obstacle(
            "The command exits 0, though its tests fail or cannot start.",
            "Leave out what hides the exit code, or put `set -o pipefail;` before a pipe.",
        )
    if tally is None or tally.passed or not (last or tally.skipped):
        return None
    skipped = f": it skipped {count(tally.skipped, outcome.reports[0].unit[:-1])}"
    return Obstacle(
        f"The command exits 0, but ran no test{skipped if tally.skipped else ''}.",
        "Check its filters. If a test needs build output, set `build` under [loop].",
    )
