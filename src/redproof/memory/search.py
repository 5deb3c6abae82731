"""Find records by scanning. Similar is for the reader, and never opens the gate."""

import heapq
import re
from collections.abc import Iterable
from typing import Any

from redproof.model.incident import Incident, Record

_WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    _WORD.findall("a an and are as at be by for from in is it its of on or that the to was with")
)
_MIN_SHARE = 1 / 3  # of the text's words


def similar(incidents: Iterable[Incident], text: str, limit: int = 5) -> list[Incident]:
    """The incidents most like `text`, best and then latest first. Holds only `limit` of them."""
    wanted = _words(text)
    if not wanted:
        return []

    def likeness(incident: Incident) -> float:
        words = _words(f"{incident.cause} {incident.symptom} {incident.evidence}")
        return len(wanted & words) / len(wanted)

    scored = (
        (share, place, incident)
        for place, incident in enumerate(incidents)
        if (share := likeness(incident)) >= _MIN_SHARE
    )
    return [incident for _, _, incident in heapq.nlargest(limit, scored)]


def mentions(record: Record, text: str) -> bool:
    """Whether every word of `text` is somewhere in the record's values, in any case."""
    content = _values(record).casefold()
    return all(word in content for word in text.casefold().split())


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold())) - _FILLER


def _values(value: Any) -> str:
    if isinstance(value, dict | list):
        return "\n".join(map(_values, value.values() if isinstance(value, dict) else value))
    return "" if value is None or isinstance(value, bool) else str(value)
