"""The breaker's rules: what counts as a remediation, and when the loop halts."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from unicodedata import normalize

import msgspec

from redproof.model.incident import CHAIN, Incident, is_persons_fix
from redproof.model.journal import JournalEntry
from redproof.model.moment import parse_time

LIMIT = 3
WINDOW = timedelta(hours=24)


class Mark(msgspec.Struct, frozen=True):
    """A remediation or a trip. `key` is what a reset names to clear it."""

    key: str
    incident: str
    ts: str


class Resets(NamedTuple):
    cleared: frozenset[str]
    latest: datetime | None


class BreakerStatus(msgspec.Struct, frozen=True, kw_only=True):
    tripped: bool
    count: int  # remediations in the trailing 24 hours, since the last reset
    limit: int = LIMIT
    remediations: tuple[str, ...] = ()  # their incidents
    since: str | None = None  # when the trip was recorded
    reason: str = ""
    unreadable: tuple[int, ...] = ()  # lines of the incident file that could hide more
    newly_tripped: bool = False  # true for one `check_breaker` a trip: notify the owner


def is_remediation(incident: Incident) -> bool:
    if is_persons_fix(incident):
        return False
    return outcome_of(incident) == "fixed" or incident.fixed_by == CHAIN


def is_trip(incident: Incident) -> bool:
    return outcome_of(incident) == "breaker-tripped"


def resets(journal: Iterable[JournalEntry], now: datetime) -> Resets:
    decisions = [entry for entry in journal if entry.action == "reset"]
    times = [parse_time(entry.ts) for entry in decisions]
    return Resets(
        frozenset(key for entry in decisions for key in entry.subjects),
        # A reset dated in the future would switch the breaker off until then.
        max((time for time in times if time and time <= now), default=None),
    )


def outlives(mark: Mark, past: Resets) -> bool:
    """Whether no reset has cleared it. One with no date, or a later one, must be named."""
    time = parse_time(mark.ts)
    before = time is not None and past.latest is not None and time < past.latest
    return not before and mark.key not in past.cleared


def may_be_recent(ts: str, now: datetime) -> bool:
    time = parse_time(ts)
    return time is None or time >= now - WINDOW


def counts(mark: Mark, past: Resets, now: datetime) -> bool:
    return may_be_recent(mark.ts, now) and outlives(mark, past)


def counted(
    reserved: Mapping[str, Mark], recorded: Iterable[Mark], past: Resets, now: datetime
) -> list[Mark]:
    """The remediations in the window. A reservation stands for one record of its incident."""
    unmatched = set(reserved)
    marks = list(reserved.values())
    for mark in recorded:
        if mark.incident in unmatched:
            unmatched.remove(mark.incident)
        else:
            marks.append(mark)
    return [mark for mark in marks if counts(mark, past, now)]


def judge(remediations: list[Mark], trips: list[Mark]) -> BreakerStatus:
    number = len(remediations)
    reason = f"{number} of {LIMIT} remediations in the last 24 hours."
    if number >= LIMIT:
        reason = f"{number} remediations in the last 24 hours; {LIMIT} trip the breaker."
    elif trips:
        reason = f"The breaker tripped at {trips[0].ts or 'an unknown time'} and was not reset."
    return BreakerStatus(
        tripped=number >= LIMIT or bool(trips),
        count=number,
        remediations=tuple(mark.incident for mark in remediations),
        since=trips[0].ts if trips else None,
        reason=reason,
    )


def outcome_of(incident: Incident) -> str:
    return "-".join(re.findall(r"[^\W_]+", normalize("NFKC", incident.outcome).casefold()))
