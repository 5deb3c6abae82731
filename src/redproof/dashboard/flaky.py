"""Flaky tests with their rates: as CI showed them, and as diagnoses measured them."""

from collections.abc import Iterable
from dataclasses import dataclass

from redproof.chain.history import Item
from redproof.model.incident import measured_rate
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
    for measured in filter(None, (_measured(item) for item in items if not item.withdrawn)):
        found.setdefault(measured.name, measured)
    counted = (flake for flake in found.values() if flake.runs > 0)
    return sorted(counted, key=lambda flake: -flake.failures / flake.runs)


def _measured(item: Item) -> Flake | None:
    """Only the clone that made a diagnosis has its chain. Any other has the record."""
    incident, diagnosis = item.incident, item.chain.diagnosis if item.chain else None
    name, rate = incident.test or incident.symptom or incident.loop, measured_rate(incident)
    if diagnosis and diagnosis.rate:
        name = diagnosis.tests[0] if diagnosis.tests else diagnosis.loop
        rate = diagnosis.rate.red, diagnosis.rate.runs
    is_flaky = rate is not None and 0 < rate[0] < rate[1]
    return Flake(name, *rate, "in a diagnosis", incident.ts) if rate and is_flaky else None
