"""The proof: on the red state, switch the cause off, on and off, in fresh runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from redproof.diagnose import overlap
from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import LUCK, luck_of
from redproof.diagnose.search import in_parallel
from redproof.loop.world import World
from redproof.model.diagnosis import ToggleStep, Value, Verdict

# A flake that we have seen red may hide for a while; this is how long we wait for it, in greens.
PATIENCE = 3


@dataclass(frozen=True)
class Toggle:
    steps: tuple[ToggleStep, ...]
    holds: bool
    values: tuple[Value, ...] = ()

    @property
    def transcript(self) -> str:
        return ", ".join(step.verdict for step in self.steps)


@dataclass(frozen=True)
class _Side:
    world: World
    label: str


def toggle(inquiry: Inquiry, candidate: Candidate) -> Toggle:
    on = candidate.on or inquiry.red
    sides: dict[Verdict, _Side] = {
        "green": _Side(candidate.off, candidate.off_label),
        "red": _Side(on, candidate.on_label),
    }
    reds_before = inquiry.reds_in_a_row(on)
    steady = inquiry.rate is None or candidate.pinned
    if candidate.on and inquiry.rate:
        reds_before = 0  # this red side, too, was picked for its answer
    luck = LUCK
    seen_alone = all(wanted in inquiry.fresh_verdicts(side.world) for wanted, side in sides.items())
    if inquiry.rate is None and seen_alone and overlap.may_overlap(inquiry):
        plan = paired_legs(reds_before)
        if proof := _in_pairs(inquiry, candidate, sides, plan):
            return proof
        inquiry.experiments.watcher.found("Runs at once went otherwise, so they go one at a time.")
        luck -= _luck_of(reds_before, plan)  # a flake has had that chance already
    return _in_turn(inquiry, candidate, sides, legs(reds_before, steady=steady, luck=luck), steady)


def legs(reds_before: int, *, steady: bool, luck: float = LUCK) -> list[Verdict]:
    """Green, red, green; and for single runs, more until no flake could fake them by luck.

    Earlier red runs of the red state count. Earlier green ones do not: the search picked the
    candidate because it was green.
    """
    plan: list[Verdict] = ["green", "red", "green"]
    while steady and (
        len(plan) < 5 or luck_of(reds_before + plan.count("red"), plan.count("green")) >= luck
    ):
        plan.append("red" if plan[-1] == "green" else "green")
    return plan


def paired_legs(reds_before: int) -> list[tuple[Verdict, int]]:
    """The same, with up to two runs at once in each leg."""
    plan: list[tuple[Verdict, int]] = [("green", 2), ("red", 2), ("green", 1)]
    if _luck_of(reds_before, plan) >= LUCK:
        plan[-1] = "green", 2
    if _luck_of(reds_before, plan) >= LUCK:
        plan.append(("red", 1))
    return plan


def _luck_of(reds_before: int, plan: Sequence[tuple[Verdict, int]]) -> float:
    red, green = (sum(runs for verdict, runs in plan if verdict == v) for v in ("red", "green"))
    return luck_of(reds_before + red, green)


def _in_turn(
    inquiry: Inquiry,
    candidate: Candidate,
    sides: Mapping[Verdict, _Side],
    plan: Sequence[Verdict],
    steady: bool,
) -> Toggle:
    steps: list[ToggleStep] = []
    watched: dict[Verdict, Trial] = {}
    for number, wanted in enumerate(plan):
        runs = 1 if steady else inquiry.clean_runs * (PATIENCE if wanted == "red" else 1)
        # The first three legs are the proof proper, and run bare. One look at each side will do.
        inject = candidate.watch.inject if candidate.watch and number in (3, 4) else None
        step, trial = _leg(inquiry, sides[wanted], runs, inject)
        if number <= 4:
            watched[wanted] = trial
        if inject and step.verdict == "other":
            step, watched[wanted] = _leg(inquiry, sides[wanted], runs, None)
        steps.append(step)
        if step.verdict != wanted:
            return Toggle(tuple(steps), holds=False)
    return _held(candidate, steps, watched)


def _leg(
    inquiry: Inquiry, side: _Side, runs: int, inject: Mapping[str, str] | None
) -> tuple[ToggleStep, Trial]:
    trials: list[Trial] = []
    verdict: Verdict = "green"
    while verdict == "green" and len(trials) < runs:
        trials.append(inquiry.rerun(side.world, f"the proof, {side.label}", inject))
        verdict = inquiry.verdict(trials[-1])
    seconds = round(sum(trial.outcome.duration for trial in trials), 2)
    return ToggleStep(side.label, verdict, len(trials), int(verdict == "red"), seconds), trials[-1]


def _in_pairs(
    inquiry: Inquiry,
    candidate: Candidate,
    sides: Mapping[Verdict, _Side],
    plan: Sequence[tuple[Verdict, int]],
) -> Toggle | None:
    """Only runs of one side go together, so neither side can ever see the other's files.

    None if a run went otherwise than that side did alone. Two runs may have been in each other's
    way, so theirs are no verdicts.
    """
    experiments, steps = inquiry.experiments, []
    watched: dict[Verdict, Trial] = {}
    for wanted, runs in plan:
        side = sides[wanted]
        run = partial(experiments.run, side.world, f"the proof, {side.label}")
        looks = candidate.watch.inject if candidate.watch and wanted not in watched else None
        trials = in_parallel(run, [None, looks][:runs], runs)
        if any(inquiry.verdict(trial) != wanted for trial in trials):
            experiments.discard(trials if runs > 1 else [])
            return None
        watched.setdefault(wanted, trials[-1])
        seconds = round(max(trial.outcome.duration for trial in trials), 2)
        steps.append(ToggleStep(side.label, wanted, runs, runs * (wanted == "red"), seconds))
    return _held(candidate, steps, watched)


def _held(
    candidate: Candidate, steps: Sequence[ToggleStep], watched: Mapping[Verdict, Trial]
) -> Toggle:
    values = candidate.watch.read(watched["red"], watched["green"]) if candidate.watch else ()
    return Toggle(tuple(steps), holds=True, values=values)
