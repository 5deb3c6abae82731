"""Compare a function's calls on the green side and the red, to see where the two part ways.

Most of a large commit's changes that run are rewordings, and leave every value as it was.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from redproof.diagnose.trace import Call


@dataclass(frozen=True)
class Divergence:
    made: frozenset[str]  # variables that end otherwise in calls that began alike
    seen: frozenset[str]  # variables that differ at all, perhaps only because its input does
    shared: frozenset[str]  # variables that both sides have


def divergence(green: Sequence[Call], red: Sequence[Call]) -> Divergence | None:
    if not green or not red:
        return None
    inputs, outputs = (sorted(_names(green, end) & _names(red, end)) for end in (0, 1))

    def start(call: Call) -> tuple[int | None, ...]:
        return tuple(map(call[0].get, inputs))

    def ends(calls: Sequence[Call], name: str) -> set[int]:
        return {call[1][name] for call in calls if name in call[1]}

    made: set[str] = set()
    for alike in {*map(start, green)} & {*map(start, red)}:
        before, after = ([call for call in side if start(call) == alike] for side in (green, red))
        made |= {name for name in outputs if _differ(ends(before, name), ends(after, name))}
    seen = {name for name in outputs if ends(green, name) != ends(red, name)}
    return Divergence(frozenset(made), frozenset(seen), frozenset(outputs))


def _names(calls: Sequence[Call], end: int) -> set[str]:
    return {name for call in calls for name in call[end]}


def _differ(before: set[int], after: set[int]) -> bool:
    return bool(before and after) and before != after
