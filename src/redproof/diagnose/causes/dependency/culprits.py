"""The fewest packages that, put back to their green versions, turn the loop green."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict
from redproof.text import count

# Each pin is an install, so only the likeliest are tried.
MAX_CHANGED = 60
MAX_ABSENT = 10
MAX_SINGLE_GUESSES = 3
MAX_UNINSTALLABLE = 6

# Listings leave these out, so their absence from one says nothing.
_INSTALLERS = {"pip", "setuptools", "wheel", "uv", "distribute"}
_OFFLINE = re.compile(
    r"NewConnectionError|ConnectTimeout|ProxyError|Failed to fetch|ECONNREFUSED|ENOTFOUND|EAI_AGAIN"
)


def pinned(base: World, versions: Iterable[tuple[str, str | None]]) -> World:
    return replace(base, packages=tuple(sorted({**dict(base.packages), **dict(versions)}.items())))


def undone(base: World, drifts: Iterable[Drift]) -> World:
    return pinned(base, ((drift.name, drift.green) for drift in drifts))


class Culprits:
    def __init__(self, inquiry: Inquiry, weight: Callable[[Drift], float]) -> None:
        self._inquiry, self._weight = inquiry, weight
        self.uninstallable: set[Drift] = set()
        self.offline = False

    def among(self, drifts: Sequence[Drift], *, was_green: bool) -> list[Drift] | None:
        """Likeliest first. Unless the set `was_green`, one run checks it before any search."""
        for tier in self._tiers(drifts):
            if (was_green or self._cure(tier)) and (found := self._minimal(tier)):
                return found
            was_green = False
        if self.verdict_on(drifts) != "red":  # together they break something else
            for drift in self._ranked(drifts)[:MAX_SINGLE_GUESSES]:
                if self._cure([drift]):
                    return [drift]
        return None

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
        new = [d for d in ranked if not d.green and d.package not in _INSTALLERS | command]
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
            cure=self._cure,
            jobs=self._inquiry.experiments.jobs,
        )
        return self._ranked(found) if found else None

    def _cure(self, chosen: Collection[Drift]) -> frozenset[Drift] | None:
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
        inquiry, world = self._inquiry, undone(self._inquiry.red, drifts)
        gave_up = self.offline or len(self.uninstallable) >= MAX_UNINSTALLABLE
        if gave_up and not inquiry.experiments.past(world):
            return "other"
        what = next(iter(drifts)).package if len(drifts) == 1 else count(len(drifts), "package")
        verdict = inquiry.probe(world, f"with {what} as before")
        outcome = inquiry.experiments.past(world)[-1].outcome
        if outcome.phase == "setup":
            said = outcome.text.lower().replace("_", "-")
            pins = {drift: drift.pin(drift.green).lower() for drift in drifts if drift.green}
            self.uninstallable |= {d for d, pin in pins.items() if pin.replace("_", "-") in said}
            self.uninstallable |= pins.keys() if len(pins) == 1 else set()
            self.offline |= bool(_OFFLINE.search(outcome.text))
        return verdict
