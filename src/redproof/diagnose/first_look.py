"""Run the command as given: is it green, is it red, or can a checkout not tell?"""

from dataclasses import dataclass

from redproof.diagnose.trials import OutOfBudget, Trial, Trials
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import Symptom, symptoms
from redproof.text import count

# Whoever asks has seen it fail, so one green run does not settle it...
TRIES = 5
# ...but unless we are told what to expect, only a quick command is worth repeating.
QUICK_SECONDS = 10
_PREPARE = "Set `setup` and `build` under [loop] to what a fresh clone needs."


@dataclass(frozen=True)
class Obstacle:
    problem: str
    advice: str


def first_red(trials: Trials) -> tuple[Trial, list[Symptom]]:
    """The first run that fails, or the last that was tried, with what it shows."""
    request, spent = trials.request, 0.0
    insisted = request.tries or request.expect
    trial = trials.run(trials.lab.red, "the command as given")
    for _ in range(1, request.tries or TRIES):
        spent += trial.run.seconds
        is_quick = spent + trial.run.seconds < QUICK_SECONDS
        if symptoms(trial.outcome, None) or not (insisted or is_quick):
            break
        try:
            trial = trials.run(trials.lab.red, "the command as given")
        except OutOfBudget:
            if insisted:
                raise
            break
    return trial, symptoms(trial.outcome, request.expect)


def obstacle(trials: Trials, trial: Trial, shown: list[Symptom]) -> Obstacle | None:
    """Why the run says nothing of the user's failure, either way."""
    outcome = trial.outcome
    if reason := trials.blind:
        return Obstacle(f"The loop does not run the checkout's code: {reason}", _PREPARE)
    if outcome.phase == "setup":
        ended = "it timed out" if outcome.timed_out else outcome.summary
        return Obstacle(f"A fresh checkout could not be set up: {ended}", _PREPARE)
    if outcome.exit_code == 0 and not shown:
        return _hollow_pass(outcome)
    lacking = [lacked_by(trials, symptom) for symptom in shown]
    if lacking and all(lacking):
        return Obstacle(
            f"A fresh checkout fails for lack of {lacking[0]}, which you have but git ignores.",
            "Commit it, list it in `copy` under [loop], or set `build` to what makes it. If this "
            "is the failure that you meant, give its text to --expect.",
        )
    return None


def lacked_by(trials: Trials, symptom: Symptom) -> str | None:
    """The ignored file without which only a checkout, and not the user's tree, fails like this."""
    if symptom.expect:
        return None
    errors = [failure.message for failure in symptom.failures] or [symptom.text]
    return trials.lab.withheld("\n".join(errors))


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
        "Check its filters. If a test needs a file that git ignores, list that in `copy` under "
        "[loop].",
    )
