"""The proof: on the red state, switch the cause off, on and off, in fresh runs.

Where single runs cannot be trusted, the two sides take turns until their rates differ.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from redproof.diagnose import overlap
from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.lookahead import Inject
from redproof.diagnose.rates import LUCK, MAX_PAIRS, Comparison, Sample, compare, luck_of
from redproof.loop.world import World
from redproof.model.diagnosis import ToggleStep, Value, Verdict

# These first legs run untraced, and one after another.
PROOF_PROPER = 3


@dataclass(frozen=True)
class Toggle:
    steps: tuple[ToggleStep, ...]
    holds: bool
    values: tuple[Value, ...] = ()
    rates: Comparison | None = None  # where the toggle was of the rate

    @property
    def transcript(self) -> str:
        if self.rates:
            sides = zip(self.steps, (self.rates.after, self.rates.before), strict=True)
            return ", ".join(f"red in {n.red} of {n.judged} {step.world}" for step, n in sides)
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
    if inquiry.rate and not candidate.pinned:
        return toggle_rate(inquiry, candidate)
    reds_before = inquiry.reds_in_a_row(on)
    if candidate.on and inquiry.rate:
        reds_before = 0  # this red side, too, was picked for its answer
    plan, experiments = legs(reds_before), inquiry.experiments
    seen = all(wanted in inquiry.fresh_verdicts(side.world) for wanted, side in sides.items())
    goes_ahead = seen and experiments.lookahead.is_open and not overlap.reads_the_clock(inquiry)
    for number in reversed(range(PROOF_PROPER, len(plan))) if goes_ahead else ():
        experiments.start(sides[plan[number]].world, _look(candidate, number))
    if not goes_ahead or experiments.lookahead.confines:
        return _in_turn(inquiry, candidate, sides, plan, inquiry.rerun)
    # Nothing shows that two runs were not in each other's way, so only the known answers count.
    before = len(experiments.log)
    if (proof := _in_turn(inquiry, candidate, sides, plan, experiments.run)).holds:
        return proof
    experiments.lookahead.close()
    experiments.discard([trial for _, _, trial in experiments.log[before:]])
    experiments.watcher.found("Runs at once went otherwise, so they go one at a time.")
    # A flake has had that chance already.
    luck = LUCK - luck_of(reds_before + plan.count("red"), plan.count("green"))
    return _in_turn(inquiry, candidate, sides, legs(reds_before, luck=luck), inquiry.rerun)


def toggle_rate(inquiry: Inquiry, candidate: Candidate) -> Toggle:
    """It holds if the rate falls without the cause: to nothing, unless that is `partial`."""
    labels = candidate.off_label, candidate.on_label
    trials: tuple[list[Trial], list[Trial]] = [], []

    def run(side: int, world: World) -> Sample:
        trials[side].append(inquiry.rerun(world, f"the proof, {labels[side]}"))
        return inquiry.sample(trials[side][-1])

    rates = compare(
        partial(run, 1, candidate.on or inquiry.red),
        partial(run, 0, candidate.off),
        least_pairs=inquiry.clean_runs,
        most_pairs=max(MAX_PAIRS, inquiry.clean_runs),
        to_nothing=not candidate.partial,
    )
    steps = tuple(_step(inquiry, label, runs) for label, runs in zip(labels, trials, strict=True))
    return Toggle(steps, rates.falls, rates=rates)


def _step(inquiry: Inquiry, label: str, trials: Sequence[Trial]) -> ToggleStep:
    seen = [inquiry.verdict(trial) for trial in trials]
    clean: Verdict = "other" if seen.count("other") > seen.count("green") else "green"
    seconds = round(sum(trial.outcome.duration for trial in trials), 2)
    return ToggleStep(
        label, "red" if "red" in seen else clean, len(seen), seen.count("red"), seconds
    )


def legs(reds_before: int, *, luck: float = LUCK) -> list[Verdict]:
    """Green, red, green; and more, until no flake could fake them by luck.

    Earlier red runs of the red state count. Earlier green ones do not: the search picked the
    candidate because it was green.
    """
    plan: list[Verdict] = ["green", "red", "green"]
    while len(plan) < 5 or luck_of(reds_before + plan.count("red"), plan.count("green")) >= luck:
        plan.append("red" if plan[-1] == "green" else "green")
    return plan


def _in_turn(
    inquiry: Inquiry,
    candidate: Candidate,
    sides: Mapping[Verdict, _Side],
    plan: Sequence[Verdict],
    fresh_run: Callable[[World, str, Inject | None], Trial],
) -> Toggle:
    steps: list[ToggleStep] = []
    watched: dict[Verdict, Trial] = {}
    for number, wanted in enumerate(plan):
        side = sides[wanted]
        run = partial(fresh_run, side.world, f"the proof, {side.label}")
        inject = _look(candidate, number)
        with inquiry.experiments.lookahead.in_turn() if number < PROOF_PROPER else nullcontext():
            trial = run(inject)
        if inject and inquiry.verdict(trial) == "other":
            trial = run(None)
        if number <= PROOF_PROPER + 1:
            watched[wanted] = trial
        steps.append(_step(inquiry, side.label, [trial]))
        if steps[-1].verdict != wanted:
            return Toggle(tuple(steps), holds=False)
    values = candidate.watch.read(watched["red"], watched["green"]) if candidate.watch else ()
    return Toggle(tuple(steps), holds=True, values=values)


def _look(candidate: Candidate, leg: int) -> Inject | None:
    """One look at each side will do."""
    is_due = leg - PROOF_PROPER in (0, 1)
    return candidate.watch.inject if candidate.watch and is_due else None
