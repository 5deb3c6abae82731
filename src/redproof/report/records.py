"""Incident records, for a person to read."""

import json
from typing import Any

from redproof.model.incident import Record, read_incident
from redproof.text import one_line, printable


def record_line(record: Record) -> str:
    incident = read_incident(record)
    about = incident.cause or incident.symptom or incident.stop_reason or ""
    if incident.corrects:
        about = f"(corrects {incident.corrects}) {about}"
    columns = (
        one_line(incident.id or "(no id)", 60).ljust(29),
        one_line(incident.ts, 32).ljust(20),
        one_line(incident.outcome or "(no outcome)", 30).ljust(15),
        one_line(about, 120),
    )
    return printable("  ".join(columns).rstrip())


def record_page(record: Record) -> str:
    """Every field that says something. Further lines are indented, so none can pose as a field."""
    lines = []
    for name, value in record.items():
        if value not in (None, "", []):
            first, *rest = _text(value).split("\n")
            lines += [f"{one_line(name, 60):<18} {first}", *(" " * 19 + line for line in rest)]
    return printable("\n".join(lines))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {_text(item)}" for item in value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
