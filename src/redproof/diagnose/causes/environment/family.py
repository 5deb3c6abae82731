"""Something outside the checkout decides it: a variable, the clock, the machine, git, a hash."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date
from itertools import zip_longest

from redproof.diagnose.causes.base import Candidate, Lead, Refutation, Ruling, ruled_out
from redproof.diagnose.causes.environment import describe, git_state, hashing, machine
from redproof.diagnose.causes.environment.clock import READS_CLOCK, Clock
from redproof.diagnose.causes.environment.machine import Condition
from redproof.diagnose.causes.environment.signs import AS_ROOT, sign_of
from redproof.diagnose.causes.environment.suspects import other_widths, other_zones, suspects
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.diagnose.inquiry import Inquiry, Witness
from redproof.diagnose.search import minimal
from redproof.diagnose.sources import Sources
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis, Verdict
from redproof.text import count

# How many times we look for a change that breaks the loop another way, and leave it out.
MAX_BREAKERS = 3
MAX_LISTED = 8
_ANY_CLOCK = "it passes whenever the clock is faked, even to the present"

HYPOTHESIS = Hypothesis(
    "environment",
    claim="The environment decides it",
    prediction="the same code is green with another variable, time zone, locale, hash seed, clock, "
    "user or setting of the machine",
)

Difference = Setting | Condition | date


def lead(inquiry: Inquiry) -> Lead:
    # Never before the code: a commit may be what made the environment matter.
    sign = sign_of(inquiry, Sources(inquiry))
    return Lead(HYPOTHESIS, 0.5 if sign else 0.2, sign.says if sign else None)


def dismiss(inquiry: Inquiry) -> Ruling:
    if passed := inquiry.passed_at(inquiry.last_green):
        reason = f"{passed[0].commit[:10]} passes in it"
        return ruled_out("It fails in this environment whatever the code", reason, passed)
    return Ruling("untested", "no other environment was tried")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    sources = Sources(inquiry)
    search = _Search(inquiry, sources)
    steps = [search.usual_world, search.other_worlds, search.other_times]
    steps += [search.git_settings, search.tags]
    steps.insert(0 if inquiry.rate else len(steps), search.hash_seeds)
    found = next(filter(None, (step() for step in steps)), None)
    if found and not found.pinned and not inquiry.rate and hashing.uses_hashes(sources):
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
        self._still_red: dict[str, World] = {}
        self._open: list[str] = []

    def usual_world(self) -> Candidate | None:
        """Undo every difference at once, which rules them all out in one run; then reduce."""
        inquiry, sources, clock = self._inquiry, self._sources, self._clock
        weights: dict[Difference, float] = dict(self._suspects.weights.items())
        weights |= dict.fromkeys(machine.usual_umask(inquiry, sources), 1.0)
        weights |= dict.fromkeys(machine.ordinary_user(inquiry, sources), 4.0)
        # Setting Go's clock costs a build of its standard library.
        if clock and (not clock.is_go or sources.matching(READS_CLOCK)):
            weights |= dict.fromkeys(self._days[:1], 1.0)
        for _ in range(MAX_BREAKERS):
            if not weights or self._probe(weights) != "other":
                break
            for breaker in self._reduce(weights, "other"):
                self._open.append(f"it cannot be judged {_words(breaker)}")
                del weights[breaker]
        verdict = self._probe(weights) if weights else "other"
        if clock and any(isinstance(each, date) for each in weights):
            self._reads_clock = bool(clock.readers(self._world(weights)))
        if verdict == "red":
            self._note_red(weights)
        return self._candidate(self._reduce(weights, "green")) if verdict == "green" else None

    def other_worlds(self) -> Candidate | None:
        inquiry, sources = self._inquiry, self._sources
        return self._first_green(
            [
                *other_zones(inquiry, sources),
                *other_widths(inquiry, sources),
                *machine.other_umasks(inquiry, sources),
                *machine.other_cores(sources),
            ]
        )

    def other_times(self) -> Candidate | None:
        """Each run moves both the day and the hour, and only a green one is taken apart."""
        clock, days = self._clock, self._days[1:]
        if not (clock and self._reads_clock):
            return None
        for day, hours in zip_longest(days, clock.other_hours()):
            if not self._passes_at(clock, day or clock.today, hours or 0):
                continue
            if day and self._passes_at(clock, day, 0):
                return self._candidate([day])
            if self._passes_at(clock, clock.today, 0):
                self._open.append(_ANY_CLOCK)
                return None
            day = None if self._passes_at(clock, clock.today, hours) else day
            world = clock.on(self._inquiry.red, day or clock.today, hours)
            hour = describe.on_hour(day, hours, clock.readers(world))
            return describe.candidate(self._inquiry, self._sources, world, [hour])
        return None

    def _passes_at(self, clock: Clock, day: date, hours: int) -> bool:
        world = clock.on(self._inquiry.red, day, hours)
        words = describe.moment(day, hours)
        verdict = self._judged(world, words)
        if verdict == "red" and clock.was_seen(world):
            self._still_red[words] = world
        return verdict == "green"

    def git_settings(self) -> Candidate | None:
        settings = git_state.GitSettings(self._inquiry, self._sources)

        def verdict(names: Collection[str]) -> Verdict:
            what = f"without {count(len(names), 'git setting')} of yours"
            return self._judged(settings.without(names), what)

        for group in settings.suspects:
            if verdict(group) == "green":
                names = sorted(minimal(group, lambda some: verdict(some) == "green") or group)
                found, off = [settings.dependence(name) for name in names], settings.without(names)
                return describe.candidate(self._inquiry, self._sources, off, found)
            if verdict(group) == "red":
                words = f"without {count(len(group), 'git setting')} of yours, such as `{group[0]}`"
                self._still_red[words] = settings.without(group)
        return self._first_green(settings.lacking())

    def tags(self) -> Candidate | None:
        inquiry, sources = self._inquiry, self._sources

        def verdict(tags: Collection[str]) -> Verdict:
            what = f"without the tag {', '.join(sorted(tags))}"
            return self._judged(git_state.without_tags(inquiry.red, tags), what)

        nearest = git_state.nearest_tags(inquiry, sources)
        for tags in (nearest[: end + 1] for end in range(len(nearest))):
            if verdict(tags) == "green":
                needed = sorted(minimal(tags, lambda some: verdict(some) == "green") or tags)
                found = [git_state.on_tag(tag, sources) for tag in needed]
                off = git_state.without_tags(inquiry.red, needed)
                return describe.candidate(inquiry, sources, off, found)
        return None

    def hash_seeds(self) -> Candidate | None:
        found = hashing.find_seeds(self._inquiry, self._sources)
        if isinstance(found, Candidate):
            return found
        self._still_red |= found
        return None

    def ruling(self) -> Ruling:
        """An environment has no end, so red runs only ever rule out the parts that were varied."""
        inquiry = self._inquiry
        witnesses: tuple[Witness, ...] = tuple((world, "red") for world in self._still_red.values())
        reason = f"it still fails {_listed(list(self._still_red), '; ')}"
        parts = (
            (Refutation("One of these environments cures it", reason, witnesses),)
            if witnesses
            else ()
        )
        sign = None if inquiry.last_green else sign_of(inquiry, self._sources)
        if sign and not (sign == AS_ROOT and machine.WITHOUT_ROOT in " ".join(self._still_red)):
            return Ruling("inconclusive", sign.says, sign.advice, parts)
        advice = "Try a value that should pass with `redproof probe --env NAME=VALUE`."
        if self._open:
            return Ruling("inconclusive", _listed(self._open), advice, parts)
        left = ["nothing else was varied" if parts else "nothing was found that could differ"]
        left += [] if self._clock else ["another date needs libfaketime"]
        left += [
            f"`{name}` was left set, as a test leaves early without it"
            for name in self._suspects.gates
        ]
        return Ruling("untested", "; ".join(left), None, parts)

    def _note_red(self, differences: Collection[Difference]) -> None:
        world = self._world(differences)
        is_dated = self._clock is not None and self._clock.was_seen(world)
        words = [_words(each) for each in differences if is_dated or not isinstance(each, date)]
        if words:
            self._still_red[_listed(words) + (", all at once" if words[1:] else "")] = world

    def _first_green(self, differences: Iterable[Difference]) -> Candidate | None:
        for difference in differences:
            verdict = self._probe([difference])
            if verdict == "green":
                return self._candidate([difference])
            if verdict == "red":
                self._note_red([difference])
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
        for condition in sorted((d for d in differences if isinstance(d, Condition)), key=_words):
            world = condition.applied(world)
        days = [day for day in differences if isinstance(day, date)]
        return self._clock.on(world, days[0]) if self._clock and days else world

    def _probe(self, differences: Collection[Difference]) -> Verdict:
        what = f"with {count(len(differences), 'change')} to the environment"
        if len(differences) == 1:
            what = _words(*differences)
        return self._judged(self._world(differences), what)

    def _judged(self, world: World, what: str) -> Verdict:
        verdict = self._inquiry.probe(world, what, traced=True)
        skipped = verdict == "green" and describe.leaves_early(self._inquiry, self._sources, world)
        return "other" if skipped else verdict

    def _candidate(self, differences: list[Difference]) -> Candidate | None:
        inquiry, sources, clock = self._inquiry, self._sources, self._clock
        settings = [each for each in differences if isinstance(each, Setting)]
        conditions = [each for each in differences if isinstance(each, Condition)]
        found = [describe.on_variable(inquiry, sources, setting) for setting in settings]
        found += [condition.dependence for condition in conditions]
        off = self._world([*settings, *conditions])
        days = [day for day in differences if isinstance(day, date)]
        if clock and days:
            if (blamed := clock.blame_day(off, days[0])) is None:
                self._open.append(_ANY_CLOCK)
                return None
            off = blamed[0]
            found.append(blamed[1])
        candidate = describe.candidate(inquiry, sources, off, found)
        if clock and self._reads_clock and [each.name for each in found] == ["TZ"]:
            return replace(candidate, notes=self._part_of_the_day(clock))
        return candidate

    def _part_of_the_day(self, clock: Clock) -> tuple[str, ...]:
        for hours in clock.other_hours():
            if self._passes_at(clock, clock.today, hours):
                return (
                    f"In this zone it passes {describe.moment(None, hours)}. It may fail only in "
                    "the hours when the local date is not that of UTC.",
                )
        return ()


def _words(difference: Difference) -> str:
    if isinstance(difference, Condition):
        return difference.dependence.green
    return f"on {difference}" if isinstance(difference, date) else f"with {difference}"


def _listed(items: list[str], separator: str = ", ") -> str:
    rest = len(items) - MAX_LISTED
    return separator.join(items[:MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
