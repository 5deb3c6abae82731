"""Find records like a text, by scanning. Similar is for the reader, and never opens the gate."""

import heapq
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from redproof.model.incident import Incident

T = TypeVar("T")

_WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    _WORD.findall("a an and are as at be by for from in is it its of on or that the to was with")
)
_MIN_SHARE = 1 / 3  # of the query's words


def similar(incidents: Iterable[Incident], text: str, limit: int = 5) -> list[Incident]:
    """The incidents whose cause, symptom or evidence is most like `text`, best first."""
    return rank(incidents, text, limit, lambda i: f"{i.cause}\n{i.symptom}\n{i.evidence}")


def rank(items: Iterable[T], text: str, limit: int, text_of: Callable[[T], str]) -> list[T]:
    """Holds only `limit` items at a time. Among equals, the later comes first."""
    phrase = " ".join(text.casefold().split())
    if not phrase:
        return []
    wanted = set(_WORD.findall(phrase)) - _FILLER

    def score(item: T) -> float:
        content = text_of(item).casefold()
        exact = phrase in " ".join(content.split())
        if not exact and not any(word in content for word in wanted):
            return 0
        share = len(wanted.intersection(_WORD.findall(content))) / max(len(wanted), 1)
        return exact + share if exact or share >= _MIN_SHARE else 0

    scored = ((points, place, item) for place, item in enumerate(items) if (points := score(item)))
    return [item for _, _, item in heapq.nlargest(limit, scored)]


def all_text(value: Any) -> str:
    """The values in a record, without the names of its fields."""
    if isinstance(value, dict | list):
        return "\n".join(map(all_text, value.values() if isinstance(value, dict) else value))
    return "" if value is None or isinstance(value, bool) else str(value)
