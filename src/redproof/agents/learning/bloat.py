"""Find the classes that repeat one another, hold too much, or prevent nothing."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

import msgspec

from redproof.agents.library import FailureClass
from redproof.agents.scoring import Entry, Thresholds
from redproof.agents.shape.signature import Signature, similarity, weight_of

MAX_SHAPES = 8
MAX_RULE_WORDS = 80


class Bloat(msgspec.Struct, frozen=True):
    kind: Literal["duplicate", "sprawling", "wordy", "unenforced"]
    classes: list[str]
    advice: str


def find_bloat(classes: list[FailureClass], thresholds: Thresholds) -> list[Bloat]:
    known, similar = thresholds
    entries = [(c.id, e.language, e.signature) for c in classes for e in c.examples]
    twins = {later: (first, "the same fix") for later, first in _twins(entries, known)}
    rules: dict[str, str] = {}
    for found in classes:
        if (first := rules.setdefault(" ".join(found.rule.lower().split()), found.id)) != found.id:
            twins.setdefault(found.id, (first, "the same rule"))
    duplicates = [
        Bloat(
            "duplicate",
            [first, later],
            f"They hold {what}: `redproof classes merge {shlex.join([first, later])}`.",
        )
        for later, (first, what) in twins.items()
    ]
    return duplicates + [each for found in classes for each in _faults(found, similar)]


def _faults(found: FailureClass, similar: float) -> Iterator[Bloat]:
    shapes: list[Signature] = []
    for shape in (example.signature for example in found.examples):
        if all(similarity(shape, other) < similar for other in shapes):
            shapes.append(shape)
    if len(shapes) > MAX_SHAPES:
        advice = f"Its examples have {len(shapes)} unrelated shapes. Split it."
        yield Bloat("sprawling", [found.id], advice)
    if (words := len(found.rule.split())) > MAX_RULE_WORDS:
        advice = f"Its rule has {words} words. Keep the story in the incident."
        yield Bloat("wordy", [found.id], advice)
    if not found.enforcement:
        advice = "Nothing enforces its rule. See `redproof rules add --help`."
        yield Bloat("unenforced", [found.id], advice)


def _twins(entries: list[Entry], known: float) -> Iterator[tuple[str, str]]:
    """Each class that an earlier one already knows, with that one."""
    frequency = Counter(feature for _, _, shape in entries for feature in shape)
    holders: dict[int, list[Entry]] = defaultdict(list)
    for class_id, language, shape in entries:
        # A twin shares this much weight at least, so it has one of the rarest features.
        spare = weight_of(shape) * (1 - known / max(2 - known, 1))
        candidates: list[Entry] = []
        for feature in sorted(shape, key=frequency.__getitem__):
            if spare >= 0:
                candidates += holders[feature]
            spare -= weight_of(frozenset([feature]))
        rivals = (e for e in candidates if e[0] != class_id and e[1] == language)
        if twin := next((e[0] for e in rivals if similarity(shape, e[2]) >= known), None):
            yield class_id, twin
        else:
            for feature in shape:
                holders[feature].append((class_id, language, shape))
