"""Whether a run that failed may exit 0. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from redproof.model.quarantine import Quarantined, Retried

Standing = Literal["excused", "unlisted", "expired", "new-error", "no-pass"]


@dataclass(frozen=True)
class Verdict:
    exit_code: int
    standings: tuple[Standing, ...]  # of each test that failed


def decide(
    exit_code: int,
    is_whole: bool,
    failed: Sequence[Retried],
    entries: Sequence[Quarantined],
    today: date,
) -> Verdict:
    """`is_whole`: everything ran, and nothing failed outside a test. `entries` are committed."""
    standings = tuple(_standing(test, entries, today) for test in failed)
    is_excused = is_whole and set(standings) == {"excused"}
    return Verdict(0 if is_excused else exit_code, standings)


def _standing(test: Retried, entries: Sequence[Quarantined], today: date) -> Standing:
    listed = [entry for entry in entries if entry.test == test.test]
    current = [entry for entry in listed if not entry.has_expired(today)]
    if not current:
        return "expired" if listed else "unlisted"
    if not test.errors or not all(any(e.names(error) for e in current) for error in test.errors):
        return "new-error"
    return "excused" if test.passed else "no-pass"
