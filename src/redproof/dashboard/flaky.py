"""Flaky tests with their rates: as CI showed them, and as diagnoses measured them."""

from collections.abc import Iterable
from dataclasses import dataclass

from redproof.chain.history import Item
from redproof.model.sweep import FlakyTest


@dataclass(frozen=True)
class Flake:
    name: str
    failures: int
    runs: int
    source: str
    last_seen: str

    @property
    def percent(self) -> str:
        share = 100 * self.failures / self.runs
        return "<1%" if 0 < share < 1 else ">99%" if 99 < share < 100 else f"{share:.0f}%"


def flakes(in_ci: Iterable[FlakyTest], items: Iterable[Item]) -> list[Flake]:
    """Most often red first. A test's rate in CI stands before its latest measured one."""
    found = {t.name: Flake(t.name, t.failures, t.runs, "in CI", t.last_seen) for t in in_ci}
    for item in items:
        diagnosis = item.chain.diagnosis if item.chain and not item.withdrawn else None
        if diagnosis and (rate := diagnosis.rate) and 0 < rate.red < rate.runs:
            name = diagnosis.tests[0] if diagnosis.tests else diagnosis.loop
            measured = Flake(name, rate.red, rate.runs, "in a diagnosis", item.incident.ts)
            found.setdefault(name, measured)
    counted = (flake for flake in found.values() if flake.runs > 0)
    return sorted(counted, key=lambda flake: -flake.failures / flake.runs)
