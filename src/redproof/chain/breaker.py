"""The breaker's durable state: reserve a place, latch a trip, reset."""

import json
import secrets
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from redproof.gate import breaker as rules
from redproof.gate.breaker import BreakerStatus, Mark
from redproof.memory.files import read_versioned
from redproof.memory.store import Memory
from redproof.model.incident import read_incident
from redproof.model.journal import require_person
from redproof.model.moment import timestamp, utc_now
from redproof.redact import redact

__all__ = [
    "BreakerStatus",
    "breaker_status",
    "check_breaker",
    "is_announced",
    "ledger_path",
    "note_remediations",
    "reserve",
    "reset_breaker",
]

FORMAT_VERSION = 1
_STATE = "breaker.json"


class Ledger(msgspec.Struct, kw_only=True):
    """What a stash, a change of branch or a crash must not hide."""

    version: int
    reserved: dict[str, Mark] = {}
    seen: list[Mark] = []  # recent remediations from any branch's incident file
    trip: Mark | None = None
    announced: bool = False


@dataclass
class _Survey:
    ledger: Ledger  # brought up to date, not yet saved
    remediations: list[Mark]
    trip_records: list[Mark]
    unreadable: tuple[int, ...]

    def status(self) -> BreakerStatus:
        trips = [self.ledger.trip] if self.ledger.trip else []
        status = rules.judge(self.remediations, trips + self.trip_records)
        return msgspec.structs.replace(status, unreadable=self.unreadable)


def breaker_status(memory: Memory, now: datetime | None = None) -> BreakerStatus:
    """Writes nothing. Also tripped when the count is reached and no trip is recorded yet."""
    return _survey(memory, now or utc_now()).status()


def check_breaker(memory: Memory, now: datetime | None = None) -> BreakerStatus:
    """Latch a trip. `newly_tripped` is true once a trip, across all processes."""
    with memory.lock("breaker"):
        now = now or utc_now()
        survey = _survey(memory, now)
        _latch(survey, now)
        first = survey.ledger.trip is not None and not survey.ledger.announced
        survey.ledger.announced = survey.ledger.trip is not None
        _save(memory, survey.ledger)
    return msgspec.structs.replace(survey.status(), newly_tripped=first)


def note_remediations(memory: Memory, now: datetime | None = None) -> None:
    """Make what the incident file shows durable, and leave announcing a trip to the next check."""
    with memory.lock("breaker"):
        now = now or utc_now()
        survey = _survey(memory, now)
        _latch(survey, now)
        _save(memory, survey.ledger)


def reserve(memory: Memory, incident_id: str, now: datetime | None = None) -> bool:
    """Take a place before delivering a repair. False: deliver nothing.

    Taking the last place latches the trip, so that waiting a day does not undo it.
    """
    with memory.lock("breaker"):
        now = now or utc_now()
        survey = _survey(memory, now)
        if incident_id in survey.ledger.reserved:
            return True
        granted = not survey.status().tripped and not survey.unreadable
        if granted:
            mark = Mark(f"reserved:{incident_id}", incident_id, timestamp(now))
            survey.ledger.reserved[incident_id] = mark
            survey.remediations.append(mark)
        _latch(survey, now)
        _save(memory, survey.ledger)
    return granted


def reset_breaker(memory: Memory, *, by: str, reason: str) -> BreakerStatus:
    """A person's decision to count from zero again."""
    require_person("reset the breaker")
    with memory.lock("breaker"):
        survey = _survey(memory, utc_now())
        marks = [*survey.remediations, *survey.ledger.seen, *survey.trip_records]
        keys = {mark.key for mark in (*marks, survey.ledger.trip) if mark}
        memory.decide("reset", by=by, reason=reason, subjects=sorted(keys))
        survey = _survey(memory, utc_now())
        _save(memory, survey.ledger)
    return survey.status()


def is_announced(memory: Memory) -> bool:
    """Whether the trip that stands has its record, and its owner was told."""
    return _survey(memory, utc_now()).ledger.announced


def ledger_path(memory: Memory) -> Path:
    return memory.private / _STATE


def _survey(memory: Memory, now: datetime) -> _Survey:
    ledger = _load(memory)
    past = rules.resets(memory.journal(), now)
    if ledger.trip and ledger.trip.key in past.cleared:
        ledger.trip, ledger.announced = None, False
    recent = {mark.key: mark for mark in ledger.seen if rules.counts(mark, past, now)}
    trips, unreadable = [], []
    acknowledged = memory.acknowledged()
    nameless: Counter[str] = Counter()
    for entry in memory.entries():
        if entry.record is None:
            if entry.fingerprint not in acknowledged:
                unreadable.append(entry.line)
            continue
        incident = read_incident(entry.record)
        is_recent_repair = rules.is_remediation(incident) and rules.may_be_recent(incident.ts, now)
        if not is_recent_repair and not rules.is_trip(incident):
            continue
        key = entry.fingerprint
        if not incident.id:  # a merge can repeat a record, but only an id shows it to be the same
            nameless[key] += 1
            key = f"{key}:{nameless[key]}"
        mark = Mark(key, incident.id or f"line {entry.line}", incident.ts)
        if rules.is_trip(incident) and rules.outlives(mark, past):
            trips.append(mark)
        if is_recent_repair and rules.outlives(mark, past):
            recent[key] = Mark(key, redact(mark.incident), redact(mark.ts))
    ledger.seen = list(recent.values())
    remediations = rules.counted(ledger.reserved, ledger.seen, past, now)
    return _Survey(ledger, remediations, trips, tuple(unreadable))


def _latch(survey: _Survey, now: datetime) -> None:
    status = survey.status()
    if status.tripped and survey.ledger.trip is None:
        survey.ledger.trip = Mark(
            f"trip:{secrets.token_hex(8)}", "", status.since or timestamp(now)
        )
        survey.ledger.announced = bool(survey.trip_records)  # by whoever wrote the record


def _load(memory: Memory) -> Ledger:
    data = memory.read_state(_STATE)
    if data is None:
        return Ledger(version=FORMAT_VERSION)
    try:
        return read_versioned(data, Ledger, FORMAT_VERSION, "The breaker's state")
    except (ValueError, msgspec.ValidationError, RecursionError):
        # It may have held a trip. The key is of this damage alone, so that a reset clears no other.
        changed = ledger_path(memory).stat().st_mtime_ns
        return Ledger(version=FORMAT_VERSION, trip=Mark(f"damaged:{changed}", "", ""))


def _save(memory: Memory, ledger: Ledger) -> None:
    memory.write_state(_STATE, json.dumps(msgspec.to_builtins(ledger)).encode())
