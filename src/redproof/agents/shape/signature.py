"""Turn a change into a set of weighted features, and score two such sets against each other.

A feature says what was taken out or put in, so a fix and its reverse share none. Names that a
project chose are left out, so the same fix elsewhere has the same features.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from zlib import crc32

from redproof.agents.shape.changes import Change
from redproof.agents.shape.tokens import is_name, is_string

# Stored signatures are thrown away when this changes. Raise it with any change under shape/.
VERSION = 1

# Each feature is a checksum of its description, with its weight in the low bits.
Signature = frozenset[int]
_Feature = tuple[str, int]
_WEIGHT_BITS = 4
_WEIGHT_MASK = (1 << _WEIGHT_BITS) - 1

W = {
    "word": 12,
    "call": 10,
    "member": 3,
    "punct": 2,
    "operand": 2,
    "pair": 2,
    "ctx": 2,
    "const": 6,
    "encl": 3,
    "lead": 2,
    "raw": 8,
    "moved": 4,
}
_PUNCTUATION = frozenset("(){},.:=")
_CONSTANTS = frozenset(("None", "True", "False", "null", "undefined", "true", "false", "nil"))
_OPERAND = "_x"


def signature(change: Change) -> Signature:
    weights: dict[str, int] = {}
    for text, weight in _features(change):
        weights[text] = max(weight, weights.get(text, 0))
    return frozenset(
        crc32(text.encode(errors="replace")) << _WEIGHT_BITS | weight
        for text, weight in weights.items()
    )


def weight_of(features: Signature) -> int:
    return sum([feature & _WEIGHT_MASK for feature in features])


def similarity(first: Signature, second: Signature) -> float:
    """The share of the two signatures' weight that they have in common, from 0 to 1."""
    shared = weight_of(first & second)
    return shared and 2 * shared / (weight_of(first) + weight_of(second))


def _features(change: Change) -> Iterator[_Feature]:
    if change.old == change.new:
        if change.new and (step := change.indentation):
            yield f"indent {step}", W["word"]
            yield f"indent {step} {_plain(change, change.new[-1])}", W["ctx"]
        return
    matcher = SequenceMatcher(None, change.old, change.new, autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    for _, start, end, new_start, new_end in edits:
        old = [_label(change, "-", at) for at in range(start, end)]
        new = [_label(change, "+", at) for at in range(new_start, new_end)]
        yield from _run("-", old)
        yield from _run("+", new)
        if len(old) == len(new) == 1:
            yield from _exchange(change.old[start], change.new[new_start], old[0], new[0])
        yield from _surroundings(change, start, end, _anchor(old, new))


def _run(sign: str, labels: list[_Feature]) -> Iterator[_Feature]:
    previous = ""
    for label, weight in labels:
        if weight:
            yield f"{sign} {label}", weight
        if previous and (weight or previous != _OPERAND):
            yield f"{sign} {previous} {label}", W["pair"]
        previous = label


def _label(change: Change, sign: str, at: int) -> _Feature:
    """What a token that was taken out or put in is, and how much that tells."""
    tokens, other = (change.old, change.new) if sign == "-" else (change.new, change.old)
    token, language = tokens[at], change.language
    moved = token not in (change.removed if sign == "-" else change.added)
    before, after = tokens[at - 1] if at else "", "".join(tokens[at + 1 : at + 2])
    if is_string(token):
        return (
            (_OPERAND, 0)
            if moved
            else (_plain(change, token), W["operand"] if token[1] == '"' else W["word"])
        )
    if token[0].isdigit():
        return (_OPERAND, 0) if moved else (_plain(change, token), W["operand"])
    if token in _PUNCTUATION:
        return token, 0 if moved else W["punct"]
    if not is_name(token) or (token in language.keywords and before != "."):
        return token, W["moved"] if moved else W["word"]
    if moved:
        return _OPERAND, 0
    if token in language.known:
        return token, W["word"]
    if after in ("(", "!") or (after == "=" and before in ("(", ",")):
        return token, W["call"]
    if token not in other and (before in (".", "::") or token[0].isupper()):
        return token, W["member"]
    return _OPERAND, W["operand"]


def _exchange(old: str, new: str, old_label: _Feature, new_label: _Feature) -> Iterator[_Feature]:
    """One value for another: only the values themselves can tell such changes apart."""
    if old_label[0] != new_label[0]:
        return
    if is_string(old):
        marks = [{mark for mark in text if not mark.isalnum()} for text in (old, new)]
        for sign, changed in (("-", marks[0] - marks[1]), ("+", marks[1] - marks[0])):
            yield from ((f"{sign} in text {mark}", W["ctx"]) for mark in changed)
    yield f"- {old} exactly", W["raw"]
    yield f"+ {new} exactly", W["raw"]


def _anchor(old: list[_Feature], new: list[_Feature]) -> str:
    """The most telling token of an edit. Tied to it, its surroundings have a direction too."""
    signed = [(weight, "+", label) for label, weight in new]
    signed += [(weight, "-", label) for label, weight in old]
    return "".join(max(signed)[1:])


def _surroundings(change: Change, start: int, end: int, anchor: str) -> Iterator[_Feature]:
    tokens = change.old
    for side, at in (("after", start - 1), ("before", end)):
        if 0 <= at < len(tokens):
            label = _plain(change, tokens[at])
            if side == "after" and label in (")", "]"):
                label = _OPERAND
            yield f"{anchor} {side} {label}", W["const" if label in _CONSTANTS else "ctx"]
    if called := _enclosing_call(tokens, start):
        yield f"{anchor} in {called}", W["encl"]


def _enclosing_call(tokens: list[str], start: int) -> str:
    depth = 0
    for at in range(start - 1, 0, -1):
        depth += (tokens[at] == ")") - (tokens[at] == "(")
        if depth < 0:
            return tokens[at - 1]
    return ""


def _plain(change: Change, token: str) -> str:
    """A token, with all that a project chose left out."""
    if is_string(token):
        return token[: token.index('"', 1) + 1]
    if token[0].isdigit():
        return token if token in ("0", "1") else "9"
    language = change.language
    chosen = is_name(token) and token not in language.keywords and token not in language.known
    return _OPERAND if chosen else token
