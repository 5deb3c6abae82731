"""Something outside the checkout decides it: a variable, the zone, the locale, a hash, the date."""

from collections.abc import Collection
from datetime import date

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.environment import describe, hashing
from redproof.diagnose.causes.environment.clock import Clock
from redproof.diagnose.causes.environment.suspects import missing, other_zones, suspects
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.diagnose.sources import Sources
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis, Verdict
from redproof.text import count

# How many times we look for a change that breaks the loop another way, and leave it out.
MAX_BREAKERS = 3
MAX_LISTED = 6

HYPOTHESIS = Hypothesis(
    "environment",
    claim="The environment decides it",
    prediction="the same code is green with another variable, time zone, locale, hash seed or date",
)

Difference = Setting | date


def lead(inquiry: Inquiry) -> Lead:
    return Lead(HYPOTHESIS, 0.2)


def dismiss(inquiry: Inquiry) -> Ruling:
    if passed := inquiry.passed_at(inquiry.last_green):
        reason = f"{passed[0].commit[:10]} passes in it"
        return ruled_out("It fails in this environment whatever the code", reason, passed)
    return Ruling("untested", "no other environment was tried")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    sources = Sources(inquiry)
    search = _Search(inquiry, sources)
    steps = [search.usual_world, search.other_zones, search.other_days]
    hashes = hashing.may_matter(inquiry, sources)
    if hashes:
        steps.insert(0 if inquiry.rate else len(steps), search.hash_seeds)
    found = next(filter(None, (step() for step in steps)), None)
    if found and hashes and not found.pinned and not inquiry.rate:
        # A lucky hash seed passes for a cure, so look once more before the proof does.
        inquiry.rerun(found.off, f"{found.off_label}, again")
        inquiry.rerun(inquiry.red, "the red state again")
    return found or search.ruling()


class _Search:
    def __init__(self, inquiry: Inquiry, sources: Sources) -> None:
        self._inquiry, self._sources = inquiry, sources
        self._suspects = suspects(inquiry, sources)
        self._clock = Clock.of(inquiry, sources)
        self._days = self._clock.likely_green_days() if self._clock else []
        self._reads_clock = False
        self._still_red: list[str] = []
        self._open: list[str] = []

    def usual_world(self) -> Candidate | None:
        """Undo every difference at once, which rules them all out in one run; then reduce."""
        weights: dict[Difference, float] = dict(self._suspects.weights.items())
        weights |= dict.fromkeys(self._days[:1], 1.0)
        for _ in range(MAX_BREAKERS):
            if not weights or self._probe(weights) != "other":
                break
            for breaker in self._reduce(weights, "other"):
                self._open.append(f"it cannot be judged {_words(breaker)}")
                del weights[breaker]
        verdict = self._probe(weights) if weights else "other"
        if self._clock:
            self._reads_clock = bool(self._clock.readers(self._world(weights)))
        if verdict == "red":
            self._still_red += map(_words, weights)
        return self._candidate(self._reduce(weights, "green")) if verdict == "green" else None

    def other_zones(self) -> Candidate | None:
        return self._first_green(other_zones(self._inquiry, self._sources))

    def other_days(self) -> Candidate | None:
        return self._first_green(self._days[1:] if self._reads_clock else [])

    def hash_seeds(self) -> Candidate | None:
        found = hashing.find_seeds(self._inquiry, self._sources)
        self._still_red.append("with the hash seed pinned")
        return found

    def ruling(self) -> Ruling:
        if unset := missing(self._inquiry, self._sources):
            name, line = unset[0]
            self._inquiry.learn(
                f"The error names `{name}`, which {line.place} reads: it is not set."
            )
            return Ruling(
                "inconclusive",
                f"the error names the variable `{name}`, which is not set",
                f"Give it a value with `redproof probe --env {name}=VALUE`.",
            )
        if self._open:
            advice = "Try a value that should pass with `redproof probe --env NAME=VALUE`."
            return Ruling("inconclusive", _listed(self._open), advice)
        if not self._still_red:
            return Ruling("untested", "nothing was found that could differ")
        notes = [f"it still fails {_listed(self._still_red)}"]
        notes += [] if self._clock else ["another date needs libfaketime, and was not tried"]
        notes += [
            f"`{name}` was left set: a test leaves early without it"
            for name in self._suspects.gates
        ]
        return ruled_out("One of these decides it", "; ".join(notes), (self._inquiry.red, "red"))

    def _first_green(self, differences: Collection[Difference]) -> Candidate | None:
        for difference in differences:
            verdict = self._probe([difference])
            if verdict == "green":
                return self._candidate([difference])
            if verdict == "red":
                self._still_red.append(_words(difference))
        return None

    def _reduce(self, weights: dict[Difference, float], verdict: Verdict) -> list[Difference]:
        found = minimal(
            weights,
            lambda chosen: self._probe(chosen) == verdict,
            weight=weights.__getitem__,
            jobs=self._inquiry.experiments.jobs,
        )
        return [difference for difference in weights if difference in (found or ())]

    def _world(self, differences: Collection[Difference]) -> World:
        world = changed(self._inquiry.red, *(d for d in differences if isinstance(d, Setting)))
        days = [day for day in differences if isinstance(day, date)]
        return self._clock.on(world, days[0]) if self._clock and days else world

    def _probe(self, differences: Collection[Difference]) -> Verdict:
        what = f"with {count(len(differences), 'change')} to the environment"
        if len(differences) == 1:
            what = _words(*differences)
        world = self._world(differences)
        verdict = self._inquiry.probe(world, what, traced=True)
        skipped = verdict == "green" and describe.leaves_early(self._inquiry, self._sources, world)
        return "other" if skipped else verdict

    def _candidate(self, differences: list[Difference]) -> Candidate | None:
        inquiry, sources, clock = self._inquiry, self._sources, self._clock
        settings = [each for each in differences if isinstance(each, Setting)]
        found = [describe.on_variable(inquiry, sources, setting) for setting in settings]
        off = self._world(settings)
        days = [day for day in differences if isinstance(day, date)]
        if clock and days:
            turn = clock.turning_point(off, days[0])
            if turn is None:
                self._open.append("it passes whenever the clock is faked, even to today")
                return None
            off = clock.on(off, turn[0])
            found.append(
                describe.on_date(*turn, clock.readers(off)[:2] + clock.lines_naming(turn[1]))
            )
        return describe.candidate(inquiry, sources, off, found)


def _words(difference: Difference) -> str:
    return f"on {difference}" if isinstance(difference, date) else f"with {difference}"


def _listed(items: list[str]) -> str:
    rest = len(items) - MAX_LISTED
    return ", ".join(items[:MAX_LISTED]) + (
        f" and {count(rest, 'more change')}" if rest > 0 else ""
    )
