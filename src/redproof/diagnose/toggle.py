"""The proof: on the red state, switch the cause off, on and off, in fresh runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import LUCK, luck_of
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


def toggle(inquiry: Inquiry, candidate: Candidate) -> Toggle:
    sides: dict[Verdict, tuple[World, str]] = {
        "green": (candidate.off, candidate.off_label),
        "red": (candidate.on or inquiry.red, candidate.on_label),
    }
    steps: list[ToggleStep] = []
    watched: dict[Verdict, Trial] = {}
    reds_before = inquiry.verdicts(sides["red"][0]).count("red")
    steady = inquiry.rate is None or candidate.pinned
    if candidate.on and inquiry.rate:
        reds_before = 0  # this red side, too, was picked for its answer
    for number, wanted in enumerate(legs(reds_before, steady=steady)):
        runs = 1 if steady else inquiry.clean_runs * (PATIENCE if wanted == "red" else 1)
        # The first three legs are the proof proper, and run bare.
        inject = candidate.watch.inject if candidate.watch and number >= 3 else None
        step, watched[wanted] = _leg(inquiry, *sides[wanted], runs, inject)
        if inject and step.verdict == "other":
            step, watched[wanted] = _leg(inquiry, *sides[wanted], runs, None)
        steps.append(step)
        if step.verdict != wanted:
            return Toggle(tuple(steps), holds=False)
    values = candidate.watch.read(watched["red"], watched["green"]) if candidate.watch else ()
    return Toggle(tuple(steps), holds=True, values=values)


def legs(reds_before: int, *, steady: bool) -> list[Verdict]:
    """Green, red, green; and for single runs, more until no flake could fake them by luck.

    Earlier red runs of the red state count. Earlier green ones do not: the search picked the
    candidate because it was green.
    """
    plan: list[Verdict] = ["green", "red", "green"]
    while steady and (
        len(plan) < 5 or luck_of(reds_before + plan.count("red"), plan.count("green")) >= LUCK
    ):
        plan.append("red" if plan[-1] == "green" else "green")
    return plan


def _leg(
    inquiry: Inquiry, world: World, label: str, runs: int, inject: Mapping[str, str] | None
) -> tuple[ToggleStep, Trial]:
    trials: list[Trial] = []
    verdict: Verdict = "green"
    while verdict == "green" and len(trials) < runs:
        trials.append(inquiry.rerun(world, f"the proof, {label}", inject))
        verdict = inquiry.verdict(trials[-1])
    seconds = round(sum(trial.outcome.duration for trial in trials), 2)
    return ToggleStep(label, verdict, len(trials), int(verdict == "red"), seconds), trials[-1]
