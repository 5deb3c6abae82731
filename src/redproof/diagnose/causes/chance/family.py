"""It fails by chance."""

import re

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.chance.pressure import raise_rate
from redproof.diagnose.causes.chance.seeds import search_seeds
from redproof.diagnose.causes.environment import hooks
from redproof.diagnose.causes.environment.describe import MAX_PLACES, subject, surface
from redproof.diagnose.causes.environment.variables import Setting
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.diagnose.rates import describe, total
from redproof.diagnose.sources import SourceLine, Sources, quoted
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis, Verdict
from redproof.text import count, one_line

STEADY_RUNS = 6
DOUBTED_RUNS = 4
_DRAWS = re.compile(r"\brandom\b")

HYPOTHESIS = Hypothesis(
    "chance",
    claim="It fails by chance",
    prediction="the same state is sometimes green, and more runs bring more failures",
)


def lead(inquiry: Inquiry) -> Lead:
    # A seed takes one run to try. Any other change to a flaky loop takes dozens, to see it clean.
    return Lead(HYPOTHESIS, 0.58 if inquiry.rate and Sources(inquiry).matching(_DRAWS) else 0.05)


def dismiss(inquiry: Inquiry) -> Ruling:
    claim, seen = "Chance alone explains it", inquiry.fresh_verdicts(inquiry.red)
    if inquiry.cured is None:
        return Ruling("untested", "it was not run often enough to tell")
    if inquiry.rate:
        if (left := total(inquiry.samples(inquiry.cured))).red:
            reason = f"without the proven cause it is still red in {left.red} of {left.judged}"
            return Ruling("inconclusive", reason)
        runs = count(len(inquiry.verdicts(inquiry.cured)), "run")
        reason = f"without the proven cause it did not fail in {runs}"
        return ruled_out(claim, reason, (inquiry.cured, "green"))
    reason = f"the same state was red in {seen.count('red')} of {count(len(seen), 'run')}"
    return ruled_out(claim, reason, (inquiry.red, "red"), (inquiry.cured, "green"))


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    rate, sources = inquiry.rate, Sources(inquiry)
    # Where an earlier commit is clean, a seed would only hide that a change is to blame.
    may_pin = hooks.reaches(sources) and not inquiry.last_green
    if rate is None:
        # A steady break may lie on top of a flake, which then misleads the search of history.
        due, old = STEADY_RUNS, inquiry.doubted
        while old and len(inquiry.verdicts(old)) < DOUBTED_RUNS:
            inquiry.rerun(old, f"is commit {old.commit[:10]} red every time?")
            due -= 1
        # With no pass anywhere, the red runs of other states speak against chance as well.
        while len(inquiry.verdicts(inquiry.red)) < due and not _never_passed(inquiry):
            inquiry.rerun(inquiry.red, "is it red every time?")
        # A draw that is seldom lucky looks steady in so few runs.
        found = _pin(inquiry, sources) if may_pin and sources.matching(_DRAWS) else None
        return found or _steady(inquiry)
    if rate.red == rate.runs:
        return _steady(inquiry)
    if may_pin and (found := _pin(inquiry, sources)):
        return found
    advice = "Give `redproof probe --diff` a change that you expect to steady it."
    if raised := raise_rate(inquiry, sources, rate.red / rate.runs):
        advice = f"To see it fail: {raised} {advice}"
    return Ruling("inconclusive", f"the same state is {describe(rate)}", advice)


def _every_verdict(inquiry: Inquiry) -> list[Verdict]:
    return [
        inquiry.verdict(trial) for _, _, trial in inquiry.experiments.log if not trial.remembered
    ]


def _never_passed(inquiry: Inquiry) -> bool:
    seen = _every_verdict(inquiry)
    return seen.count("red") >= STEADY_RUNS and "green" not in seen


def _steady(inquiry: Inquiry) -> Ruling:
    seen = inquiry.verdicts(inquiry.red)
    reason = f"the same state was red in {seen.count('red')} of {count(len(seen), 'run')}"
    if _never_passed(inquiry):
        reason = f"it failed in {_every_verdict(inquiry).count('red')} runs, and passed in none"
    return ruled_out("It fails only now and then", reason, (inquiry.red, "red"))


def _pin(inquiry: Inquiry, sources: Sources) -> Candidate | None:
    def seeded(seed: int) -> World:
        return hooks.hooked(inquiry.red, Setting(hooks.SEED, str(seed)))

    draws = hooks.sightings(sources, inquiry.experiments.run(seeded(1), "random seed 1"), "seed")
    if not draws:
        return None
    seeds = search_seeds(inquiry, seeded, "random seed")
    if not seeds.steady or seeds.red is None or seeds.green is None:
        tried = count(seeds.tried, "seed")
        once = " Without the repeats, one may." * (inquiry.repeats > 1)
        inquiry.learn(
            f"It draws random numbers at {draws[0].place}; {tried} did not decide it.{once}"
        )
        return None
    on = seeded(seeds.red)
    draws = hooks.sightings(sources, inquiry.experiments.past(on)[-1], "seed") or draws
    return Candidate(
        off=seeded(seeds.green),
        off_label=f"with seed {seeds.green}",
        on=on,
        on_label=f"with seed {seeds.red}",
        pinned=True,
        cause=f"{subject(inquiry)} depends on unseeded random numbers ({_drawn(draws)}): it fails "
        f"every time with seed {seeds.red}, and never with seed {seeds.green}.",
        key=cause_key("chance", "random", surface(inquiry, sources)),
        evidence=tuple(map(quoted, draws[:MAX_PLACES])),
        suggestion="Make it hold for every draw, or give the test a seeded generator of its own.",
    )


def _drawn(draws: list[SourceLine]) -> str:
    more = " and elsewhere" if draws[1:] else ""
    return f"`{one_line(draws[0].text, 80)}` in {draws[0].path}{more}"
