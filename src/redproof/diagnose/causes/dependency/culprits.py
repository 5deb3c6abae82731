"""The fewest packages that, put back to their green versions, turn the loop green."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.loop.packages import NO_CONNECTION
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict
from redproof.text import count

# Each pin is an install, so only the likeliest are tried.
MAX_CHANGED = 60
MAX_ABSENT = 10
MAX_SINGLE_GUESSES = 3
MAX_UNINSTALLABLE = 6


def pinned(base: World, versions: Iterable[tuple[str, str | None]]) -> World:
    return replace(base, packages=tuple(sorted({**dict(base.packages), **dict(versions)}.items())))


def undone(base: World, drifts: Iterable[Drift]) -> World:
    return pinned(base, ((drift.name, drift.green) for drift in drifts))


class Culprits:
    def __init__(
        self, inquiry: Inquiry, weight: Callable[[Drift], float], base: World | None = None
    ) -> None:
        """`base` is the red world in which versions are put back, if not the inquiry's."""
        self._inquiry, self._weight, self._base = inquiry, weight, base or inquiry.red
        self.uninstallable: set[Drift] = set()
        self.offline = False

    def among(self, drifts: Sequence[Drift], *, was_green: bool) -> list[Drift] | None:
        """Likeliest first. Unless the set `was_green`, one run checks it before any search."""
        for tier in self._tiers(drifts):
            if (was_green or self.cure(tier)) and (found := self._minimal(tier)):
                return found
            was_green = False
        if self.verdict_on(drifts) != "red":  # together they break something else
            for drift in self._ranked(drifts)[:MAX_SINGLE_GUESSES]:
                if self.cure([drift]):
                    return [drift]
        return None

    def seen_green(self, is_ours: Callable[[str], bool]) -> Iterator[list[Drift]]:
        """The sets of versions with which another family has seen some state pass."""
        inquiry, installed = self._inquiry, self._inquiry.experiments.workspace.installed()
        green = (w for _, w, trial in inquiry.experiments.log if inquiry.verdict(trial) == "green")
        for pins in dict.fromkeys(world.packages for world in green):
            if pins and all(name in installed and is_ours(name) for name, _ in pins):
                yield [Drift(name, version, installed[name]) for name, version in pins]

    def verdict_on(self, drifts: Sequence[Drift]) -> Verdict:
        """How the widest of the tried sets ran."""
        tiers = list(self._tiers(drifts))
        return self._verdict(set(tiers[-1]) - self.uninstallable) if tiers else "red"

    def rules_out(self, drifts: Sequence[Drift]) -> bool:
        """Whether it stayed red with every changed version put back."""
        changed = [drift for drift in drifts if drift.green and drift.red]
        fits = len(changed) <= MAX_CHANGED and self.uninstallable.isdisjoint(changed)
        return fits and self._verdict(changed) == "red"

    def _tiers(self, drifts: Sequence[Drift]) -> Iterator[list[Drift]]:
        """Changed versions; then also what has gone; then also without what is new."""
        ranked, command = self._ranked(drifts), set(re.split(r"[\s/]", self._inquiry.red.command))
        changed = [drift for drift in ranked if drift.green and drift.red]
        gone = [drift for drift in ranked if not drift.red]
        new = [d for d in ranked if not d.green and d.package not in d.formats.installers | command]
        tier: list[Drift] = []
        for more in (changed[:MAX_CHANGED], gone[:MAX_ABSENT], new[:MAX_ABSENT]):
            if more:
                yield (tier := tier + more)

    def _ranked(self, drifts: Iterable[Drift]) -> list[Drift]:
        return sorted(sorted(drifts, key=lambda drift: drift.name), key=self._weight, reverse=True)

    def _minimal(self, drifts: Sequence[Drift]) -> list[Drift] | None:
        found = minimal(
            drifts,
            lambda chosen: self._verdict(chosen) == "green",
            weight=self._weight,
            cure=self.cure,
            jobs=self._inquiry.experiments.jobs,
        )
        return self._ranked(found) if found else None

    def cure(self, chosen: Collection[Drift]) -> frozenset[Drift] | None:
        """A version that cannot be installed is left out, and the rest tried without it."""
        while True:
            usable = frozenset(chosen) - self.uninstallable
            if self._verdict(usable) == "green":
                return usable
            if self.uninstallable.isdisjoint(usable):
                return None

    def _verdict(self, drifts: Collection[Drift]) -> Verdict:
        if not drifts:
            return "red"
        inquiry, world = self._inquiry, undone(self._base, drifts)
        gave_up = self.offline or len(self.uninstallable) >= MAX_UNINSTALLABLE
        if gave_up and not inquiry.experiments.past(world):
            return "other"
        first, *more = drifts
        what = f"with {count(len(drifts), 'package')} as before"
        if not more:
            what = f"with {first.pin(first.green)}" if first.green else f"without {first.package}"
        verdict = inquiry.probe(world, what)
        outcome = inquiry.experiments.past(world)[-1].outcome
        if outcome.phase == "setup":
            said = outcome.text.lower().replace("_", "-")
            pins = {drift: drift.pin(drift.green).lower() for drift in drifts if drift.green}
            self.uninstallable |= {d for d, pin in pins.items() if pin.replace("_", "-") in said}
            self.uninstallable |= pins.keys() if len(pins) == 1 else set()
            self.offline |= bool(NO_CONNECTION.search(outcome.text))
        return verdict
