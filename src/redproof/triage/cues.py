"""Cues: fragments such as "fail", which few lines hold and nearly every error does.

Finding them takes a few passes of `bytes.find`. Patterns then run on those lines alone.
"""

import re
from functools import cache

_WORDS = (
    *("err", "fail", "exception", "fatal", "panic", "traceback", "not ", "##[", "exit"),
    *("timed out", "unable to", "n't ", "no such", "denied", "expected", "abort"),
    *("invalid", "missing", "exceeded", "killed", "crash", "!!", ".go:", "no output"),
)
_SIGNS = "✖✗✕✘●×❌"
_ENCODED_WORDS = tuple(word.encode() for word in _WORDS)
_ENCODED_SIGNS = re.compile(b"|".join(sign.encode() for sign in _SIGNS))


def cued_lines(data: bytes) -> list[int]:
    """Which lines of `data` hold a cue, counting from 0. `data` ends with a line feed."""
    find = data.lower().find
    ends = set()
    for word in _ENCODED_WORDS:
        end = 0
        while (found := find(word, end)) >= 0:
            ends.add(end := find(b"\n", found))
    end = len(data) if data.isascii() else 0
    while sign := _ENCODED_SIGNS.search(data, end):
        ends.add(end := find(b"\n", sign.end()))
    rows = []
    row = position = 0
    for end in sorted(ends):
        row += data.count(b"\n", position, end)
        position = end
        rows.append(row)
    return rows


@cache
def holds_cue(literal: str) -> bool:
    return any(cue in literal.lower() for cue in (*_WORDS, *_SIGNS))
