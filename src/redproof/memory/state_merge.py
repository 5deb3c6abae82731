"""Merge two copies of a file of state, so that neither loses what it knows."""

import io
import json
from collections import Counter
from typing import Any

from redproof.memory import jsonl
from redproof.redact import redact, redact_fields


def missing_lines(ours: bytes, theirs: bytes) -> tuple[list[str], list[str]]:
    """The lines of an append-only file that they lack, redacted, and those that we lack."""
    if theirs.endswith(b"\n") and ours.startswith(theirs) and b"\0" not in ours:
        added = list(jsonl.read_entries(io.BytesIO(ours[len(theirs) :])))
        if not any(map(_has_id, added)):  # the run log, which is long and gains a line each beat
            return [_text(_redacted(entry)) for entry in added], []
    their_entries = list(jsonl.read_entries(io.BytesIO(theirs)))
    unmatched = Counter(entry.fingerprint for entry in their_entries)
    matched: set[str] = set()
    endings = {_ending(entry): entry for entry in their_entries if _ending(entry)}
    to_send = []
    for entry in jsonl.read_entries(io.BytesIO(ours)):
        if not unmatched[entry.fingerprint]:
            entry = endings.get(_ending(entry)) or _redacted(entry)
        if unmatched[entry.fingerprint]:
            unmatched[entry.fingerprint] -= 1
        elif not (_has_id(entry) and entry.fingerprint in matched):
            to_send.append(_text(entry))
        matched.add(entry.fingerprint)
    to_take = []
    for entry in their_entries:
        if unmatched[entry.fingerprint] and not (_has_id(entry) and entry.fingerprint in matched):
            unmatched[entry.fingerprint] -= 1
            matched.add(entry.fingerprint)
            to_take.append(_text(entry))
    return to_send, to_take


def merged_ledger(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """Both sides' reservations, marks and trips."""
    try:
        values = [json.loads(data or b"null") for data in (base, ours, theirs)]
        return json.dumps(_merged(*values)).encode()
    except (ValueError, RecursionError):
        return theirs


def further_chain(ours: bytes, theirs: bytes) -> bytes:
    """Two machines carried one chain on. One that has ended has its record, so it stands."""
    return ours if chain_of(ours).get("state") == "done" else theirs


def chain_of(data: bytes) -> dict[str, Any]:
    try:
        chain = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return chain if isinstance(chain, dict) else {}


def _merged(base: Any, ours: Any, theirs: Any) -> Any:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        before = base if isinstance(base, dict) else {}
        shared = ours.keys() & theirs.keys()
        return ours | theirs | {k: _merged(before.get(k), ours[k], theirs[k]) for k in shared}
    if isinstance(ours, list) and isinstance(theirs, list):
        return theirs + [item for item in ours if item not in theirs]
    return theirs or ours


def _has_id(entry: jsonl.StoredLine) -> bool:
    """Only an id shows a repeated line to be the same record."""
    return bool(entry.record and entry.record.get("id"))


def _ending(entry: jsonl.StoredLine) -> tuple[str, ...]:
    """Two machines that finished one chain alike wrote the same record, in other words."""
    record = entry.record or {}
    is_a_chains = _has_id(entry) and record.get("version") and record.get("report")
    return (str(record["id"]), str(record.get("outcome"))) if is_a_chains else ()


def _redacted(entry: jsonl.StoredLine) -> jsonl.StoredLine:
    return entry._replace(text=redact(entry.text), record=redact_fields(entry.record))


def _text(entry: jsonl.StoredLine) -> str:
    return entry.text if entry.record is None else json.dumps(entry.record)
