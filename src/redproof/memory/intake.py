"""Turn the file given to `memory add` into incidents, or say what is wrong with it."""

import json
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import Any

from msgspec.structs import replace

from redproof.errors import BadInput
from redproof.memory.jsonl import parse_values
from redproof.model.incident import (
    FORMAT_VERSION,
    Incident,
    new_incident_id,
    read_incident,
    strict_record,
)
from redproof.model.moment import timestamp
from redproof.text import decode

MAX_BYTES = 64 << 20
_FORMS = "Give one JSON object, an array of them, or one a line."


def parse_incidents(data: bytes, source: str, now: datetime) -> list[Incident]:
    if len(data) > MAX_BYTES:
        raise BadInput(f"{source} is larger than 64 MiB.", "Add it in parts.")
    try:
        values = parse_values(decode(data).replace("\r\n", "\n").replace("\r", "\n"))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"{source} is not JSON at {place}: {error.msg}.", _FORMS) from None
    except ValueError as error:
        raise BadInput(f"{source} {error}.", _FORMS) from None
    records = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if not records:
        raise BadInput(f"{source} holds no record.", _FORMS)
    incidents = []
    for number, record in enumerate(records, 1):
        try:
            incidents.append(_incident(record, now))
        except BadInput as error:
            problem = f"Record {number} of {source}: {error.problem} Nothing was added."
            raise BadInput(problem, error.next_step) from None
    return incidents


def refuse_idle_corrections(new: list[Incident], stored: Iterable[Incident]) -> None:
    """A misspelt `corrects` would leave the wrong record in force, and say nothing."""
    named = {incident.corrects for incident in new if incident.corrects}
    if named and (missing := named.difference(incident.id for incident in chain(new, stored))):
        raise BadInput(
            f"`corrects` names {min(missing)!r}, and there is no such record. Nothing was added.",
            "See `redproof memory list`.",
        )


def _incident(record: Any, now: datetime) -> Incident:
    if not isinstance(record, dict):
        raise BadInput("it is not a JSON object.", _FORMS)
    given = read_incident(record)
    if not given.outcome and not given.corrects:
        raise BadInput("it has no `outcome`.", "Add one, such as `stopped-at-gate`.")
    incident = replace(
        given,
        id=given.id or new_incident_id(now),
        ts=given.ts or timestamp(now),
        outcome=given.outcome or "stopped-at-gate",
        version=given.version or FORMAT_VERSION,
    )
    strict_record(incident)
    return incident
