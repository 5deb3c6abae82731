"""The incident record: written strictly, read tolerantly."""

import json
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from redproof.errors import BadInput
from redproof.model.moment import parse_time, timestamp
from redproof.redact import redact_fields

FORMAT_VERSION = 1
CHAIN = "chain"  # `fixed_by`, once the chain has delivered a repair
_CHOICES = {
    "classification": ("known", "novel"),
    "blast_radius": ("low", "high"),
    "reviewer_verdict": ("PASS", "FAIL", "ABSENT"),
    "outcome": ("fixed", "gave-up", "stopped-at-gate", "breaker-tripped"),
}

Record = dict[str, Any]


class Incident(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults are what a step that was not reached records.

    A record kept by hand may hold any text where `_CHOICES` limits what we write, and may have
    an empty `id`, `ts` or `outcome`. Turn one into JSON with `as_record`.
    """

    id: str
    ts: str
    symptom: str = ""
    loop: str = ""
    loop_built: bool = False
    contained: str = ""
    left_alone: str = ""
    cause: str = ""
    cause_proven: bool | None = False  # None: a record kept by hand does not say
    evidence: str = ""
    rejected: tuple[str, ...] = ()
    classification: str = "novel"
    blast_radius: str = "high"
    blast_reasoning: str = ""
    attempts: int = 0
    approaches: tuple[str, ...] = ()
    diff: str | None = None
    reviewer_model: str | None = None
    reviewer_verdict: str = "ABSENT"
    reviewer_findings: tuple[str, ...] = ()
    verified: bool = False
    immunisation: str = ""
    outcome: str = "stopped-at-gate"
    gated_on: str = ""
    version: int = FORMAT_VERSION  # 0: kept by hand
    cause_key: str | None = None
    fix_key: str | None = None  # the key of the change that would undo this record's fix
    fixed_by: str | None = None  # CHAIN, or `by_person(name)`; anything else is unknown origin
    stop_reason: str | None = None
    corrects: str | None = None  # to find what is withdrawn, use `withdrawn_ids`
    continues: str | None = None
    commit: str | None = None
    commit_subject: str | None = None
    family: str | None = None
    test: str | None = None  # the first that failed
    rate: str | None = None  # if one was measured: "red in 6 of 20 runs"
    report: str | None = None
    red_commit: str | None = None  # HEAD when the loop was red
    folder: str | None = None  # where the loop ran, from the top of the repository
    branch: str | None = None
    isolation: str | None = None  # what the fix was run in
    weaker_control: bool = False  # the fix's author also reviewed it
    extra: Record = {}  # fields that we do not know, and values of the wrong type, as they were


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Incident)}
del _TYPES["extra"]
_WRONG_TYPE = (msgspec.ValidationError, UnicodeError)  # the second for text with half a character
_UNSAID: Record = {"id": "", "ts": "", "outcome": "", "cause_proven": None, "version": 0}


def new_incident_id(now: datetime) -> str:
    return f"INC-{now.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"


def new_incident(now: datetime, **fields: Any) -> Incident:
    return Incident(id=new_incident_id(now), ts=timestamp(now), **fields)


def by_person(name: str) -> str:
    return f"person:{name}"


def is_persons_fix(incident: Incident) -> bool:
    return (incident.fixed_by or "").partition(":")[0] == "person"


def could_make_known(incident: Incident) -> bool:
    return (
        incident.verified
        and incident.reviewer_verdict == "PASS"
        and incident.cause_proven is not False
    )


def measured_rate(incident: Incident) -> tuple[int, int] | None:
    """Red runs, and all runs. Earlier releases told them only in the cause."""
    found = re.search(r"red in (\d{1,6}) of (\d{1,6}) runs", incident.rate or incident.cause)
    return (int(found[1]), int(found[2])) if found and 0 < int(found[1]) <= int(found[2]) else None


def withdrawn_ids(incident: Incident) -> tuple[str, ...]:
    """The records that this one corrects. By hand, people also name several."""
    named = incident.extra.get("corrects", incident.corrects)
    return tuple(name.strip() for name in _texts(named) if name.strip())


def as_record(incident: Incident) -> Record:
    """The incident as a flat JSON object."""
    record: Record = msgspec.to_builtins(incident)
    del record["extra"]
    if incident.cause_proven is None:
        del record["cause_proven"]
    return record | incident.extra


def read_incident(record: Mapping[str, Any]) -> Incident:
    """Any JSON object, as an incident. No wrong type becomes true or a pass."""
    if record.keys() <= _TYPES.keys():  # the usual case, and several times quicker
        with suppress(*_WRONG_TYPE):
            return msgspec.convert({**_UNSAID, **record}, Incident)
    fields, extra = dict(_UNSAID), {}
    for key, value in record.items():
        name = key if key in _TYPES else _field_name(key)
        if name not in _TYPES or (name != key and name in record):
            extra[key] = value
        elif value is not None:
            fields[name] = _typed(name, value)
            if fields[name] is None:
                fields[name], extra[name] = _nearest(name, value), value
    return Incident(**fields, extra=extra)


def strict_record(incident: Incident) -> Record:
    """The redacted record to store, or BadInput if it breaks a rule."""
    record = as_record(incident)
    for name, kind in _TYPES.items():
        try:
            msgspec.convert(record.get(name), kind)
        except _WRONG_TYPE as error:
            raise BadInput(f"`{name}` has the wrong type: {error}.", "Correct it.") from None
    for name, choices in _CHOICES.items():
        if record[name] not in choices:
            raise BadInput(f"`{name}` is {record[name]!r}.", f"Use one of: {', '.join(choices)}.")
    if not incident.id.strip():
        raise BadInput("`id` is empty.", "Leave it out to have one made.")
    if parse_time(incident.ts) is None:
        raise BadInput(f"`ts` is {incident.ts!r}.", "Use ISO 8601, as in 2026-03-01T14:05:00Z.")
    if incident.attempts < 0:
        raise BadInput("`attempts` is negative.", "Correct it.")
    if incident.outcome == "fixed" and not incident.verified:
        raise BadInput(
            "`fixed` is refused without `verified: true`.",
            "Verify the fix, or record `stopped-at-gate`.",
        )
    redacted: Record = redact_fields(record)
    return redacted


def _field_name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def _typed(name: str, value: Any) -> Any:
    kind = _TYPES[name]
    if type(value) is kind:
        return value
    if kind == tuple[str, ...] and isinstance(value, str):
        return (value,) if value else ()
    if name == "evidence" and isinstance(value, list):
        return ", ".join(_texts(value))
    try:
        return msgspec.convert(value, kind)
    except _WRONG_TYPE:
        return None


def _nearest(name: str, value: Any) -> Any:
    kind = _TYPES[name]
    if kind in (bool, bool | None):
        return False
    if kind is int:
        with suppress(*_WRONG_TYPE):
            return msgspec.convert(value, int, strict=False)  # "2", or 2.0
        return 0
    if kind == tuple[str, ...]:
        return _texts(value)
    if name in ("corrects", "outcome"):  # reading these can only close the gate
        return ", ".join(_texts(value))
    return json.dumps(value, ensure_ascii=False)


def _texts(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [] if value is None else [value]
    return tuple(
        item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items
    )
