"""The proof: on the red state, switch the cause off, on and off, in fresh runs.

Where single runs cannot be trusted, the two sides take turns until their rates differ.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from redproof.diagnose import overlap
from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import LUCK, MAX_PAIRS, Comparison, Sample, compare, luck_of
from redproof.diagnose.search import in_parallel
from redproof.loop.world import World
from redproof.model.diagnosis import ToggleStep, Value, Verdict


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
    luck = LUCK
    seen_alone = all(wanted in inquiry.fresh_verdicts(side.world) for wanted, side in sides.items())
    if inquiry.rate is None and seen_alone and overlap.may_overlap(inquiry):
        plan = paired_legs(reds_before)
        if proof := _in_pairs(inquiry, candidate, sides, plan):
            return proof
        inquiry.experiments.watcher.found("Runs at once went otherwise, so they go one at a time.")
        luck -= _luck_of(reds_before, plan)  # a flake has had that chance already
    return _in_turn(inquiry, candidate, sides, legs(reds_before, luck=luck))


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
    inquiry: Inquiry, candidate: Candidate, sides: Mapping[Verdict, _Side], plan: Sequence[Verdict]
) -> Toggle:
    steps: list[ToggleStep] = []
    watched: dict[Verdict, Trial] = {}
    for number, wanted in enumerate(plan):
        side = sides[wanted]
        run = partial(inquiry.rerun, side.world, f"the proof, {side.label}")
        # The first three legs are the proof proper, and run bare. One look at each side will do.
        inject = candidate.watch.inject if candidate.watch and number in (3, 4) else None
        trial = run(inject)
        if inject and inquiry.verdict(trial) == "other":
            trial = run(None)
        if number <= 4:
            watched[wanted] = trial
        steps.append(_step(inquiry, side.label, [trial]))
        if steps[-1].verdict != wanted:
            return Toggle(tuple(steps), holds=False)
    return _held(candidate, steps, watched)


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
