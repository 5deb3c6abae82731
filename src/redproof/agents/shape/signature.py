"""A change as a set of weighted features, and the score of two such sets against each other."""

from zlib import crc32

from redproof.agents.shape.changes import TokenChange
from redproof.agents.shape.features import features

# Stored signatures are thrown away when this changes. Raise it with any change under shape/.
VERSION = 3

# Each feature is a checksum of its description, with its weight in the low bits.
Signature = frozenset[int]
_WEIGHT_BITS = 5
_WEIGHT_MASK = (1 << _WEIGHT_BITS) - 1

# By kind of feature. Fitted on the tuning projects of benchmarks/fix_classes.py.
WEIGHTS = {
    "word": 31,  # a keyword or an operator
    "call": 31,  # a function, a built-in name or a named argument
    "member": 9,
    "type": 2,
    "value": 24,  # 0, 1, another number, or a string
    "mark": 18,  # punctuation
    "aside": 12,  # in the body of a guard
    "phrase": 2,  # two words or calls side by side, of which one changed
    "pair": 6,  # a changed word or call, beside anything else
    "turn": 3,  # an unchanged word or call, with a new neighbour
    "order": 6,  # any other new neighbours
    "inside": 5,  # a part of a string, number or name
    "exact": 31,  # a project's own name or value, where nothing else changed
    "within": 1,  # the enclosing call
    "only within": 12,  # the same, where no word or call changed
    "lead": 1,  # the statement's first keyword
}


def signature(change: TokenChange) -> Signature:
    return frozenset(
        crc32(f"{kind} {text}".encode(errors="replace")) << _WEIGHT_BITS | WEIGHTS[kind]
        for kind, text in features(change)
    )


def weight_of(shape: Signature) -> int:
    return sum([feature & _WEIGHT_MASK for feature in shape])


def similarity(first: Signature, second: Signature) -> float:
    """The share of the two signatures' weight that they have in common, from 0 to 1."""
    shared = weight_of(first & second)
    return shared and 2 * shared / (weight_of(first) + weight_of(second))
