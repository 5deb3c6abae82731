"""A log in bounded memory, with a fast way to look things up in it.

Few lines of a log hold a *cue*, a fragment such as "fail". Those lines are gathered once, and a
search for text that contains a cue looks only at them. Past `WHOLE_BYTES`, the older part of a log
keeps only the lines near a cue.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

from redproof.triage.clean import clean
from redproof.triage.encoding import whole_lines

MAX_LINE_CHARS = 1000
WHOLE_BYTES = 6 << 20
OLDER_BYTES = 4 << 20
_LINE_COST = 24  # so that a flood of short lines is bounded as well
_BEFORE, _AFTER = 8, 24

CUES = (
    *("err", "fail", "exception", "fatal", "panic", "traceback", "not ok", "##[", "exit"),
    *("timed out", "not found", "cannot", "could not", "unable to", "expected", "warn"),
    *("✖", "✗", "✕", "✘", "●", "×", "❌"),
)
_ASCII_CUES = tuple(cue.encode() for cue in CUES if cue.isascii())
_SIGNS = re.compile(b"|".join(cue.encode() for cue in CUES if not cue.isascii()))


@dataclass(slots=True)
class _Part:
    """Consecutive lines, or what was kept of them."""

    data: bytes  # each line ends with a line feed
    numbers: Sequence[int]

    @property
    def cost(self) -> int:
        return len(self.data) + _LINE_COST * len(self.numbers)


class Log:
    """Cleaned lines. An *index* counts the lines kept; `numbers` has their places in the file."""

    def __init__(self, parts: Sequence[_Part], total: int, thinned: bool) -> None:
        self.total = total
        self.thinned = thinned
        self.lines: list[str] = []
        self.numbers: list[int] = []
        self.cued: list[int] = []
        for part in parts:
            self.cued += [len(self.lines) + index for index in _cued_lines(part.data)]
            self.lines += _decode(part.data).split("\n")[:-1]
            self.numbers += part.numbers
        if max(map(len, self.lines), default=0) > MAX_LINE_CHARS:
            self.lines = [line[:MAX_LINE_CHARS] for line in self.lines]
        self._cued_text = "\n".join([self.lines[index] for index in self.cued])
        self._whole_text: str | None = None

    def having(self, literal: str) -> Iterator[int]:
        """The indexes of the lines that contain `literal`."""
        if _holds_cue(literal):
            text, indexes = self._cued_text, self.cued
        else:
            if self._whole_text is None:
                self._whole_text = "\n".join(self.lines)
            text, indexes = self._whole_text, None
        row = position = 0
        while (found := text.find(literal, position)) >= 0:
            row += text.count("\n", position, found)
            yield row if indexes is None else indexes[row]
            if (position := text.find("\n", found)) < 0:
                return

    def has(self, literal: str) -> bool:
        return next(self.having(literal), None) is not None

    def grep(self, literal: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """The lines that contain `literal` and match `pattern` from their start."""
        for index in self.having(literal):
            if match := pattern.match(self.lines[index]):
                yield index, match

    def until(self, index: int, pattern: re.Pattern[str], limit: int = 200) -> int:
        """Where the block that starts at `index` ends: at the next line that matches."""
        end = min(index + limit, len(self.lines))
        return next((i for i in range(index + 1, end) if pattern.match(self.lines[i])), end)

    def first(self, pattern: re.Pattern[str], span: range) -> tuple[int, re.Match[str]] | None:
        for index in span:
            if 0 <= index < len(self.lines) and (match := pattern.match(self.lines[index])):
                return index, match
        return None

    def text(self, span: range, limit: int = 6) -> str:
        """The first `limit` lines of `span` that say something, as one line."""
        filled = (line.strip() for line in self.lines[max(span.start, 0) : span.stop])
        return " ".join([line for line in filled if line][:limit])


def load(stream: BinaryIO) -> Log:
    recent: deque[_Part] = deque()
    earliest: list[_Part] = []
    later: deque[_Part] = deque()
    total = recent_cost = earliest_cost = later_cost = 0
    thinned = False
    for chunk in whole_lines(stream):
        data = clean(chunk if chunk.endswith(b"\n") else chunk + b"\n")
        count = data.count(b"\n")
        recent.append(_Part(data, range(total + 1, total + count + 1)))
        total += count
        recent_cost += recent[-1].cost
        while recent_cost > WHOLE_BYTES and len(recent) > 1:
            thinned = True
            recent_cost -= recent[0].cost
            part = _near_cues(recent.popleft())
            # The first errors are often the cause, and the last ones the verdict: keep both.
            if earliest_cost < OLDER_BYTES // 2:
                earliest.append(part)
                earliest_cost += part.cost
            elif part.numbers:
                later.append(part)
                later_cost += part.cost
                while later_cost > OLDER_BYTES // 2:
                    later_cost -= later.popleft().cost
    return Log([*earliest, *later, *recent], total, thinned)


def _near_cues(part: _Part) -> _Part:
    count = len(part.numbers)
    # The edges stay, because a cue in the neighbouring chunk may need them.
    kept = list(range(min(_AFTER, count)))
    for index in [*_cued_lines(part.data), count - 1]:
        kept += range(max(index - _BEFORE, kept[-1] + 1), min(index + _AFTER, count))
    lines = part.data.split(b"\n")
    return _Part(b"\n".join([lines[i] for i in kept]) + b"\n", [part.numbers[i] for i in kept])


def _cued_lines(data: bytes) -> list[int]:
    lower = data.lower()
    ends = set()
    for cue in _ASCII_CUES:
        end = 0
        while (found := lower.find(cue, end)) >= 0:
            ends.add(end := lower.find(b"\n", found))
    if not data.isascii():
        end = 0
        while sign := _SIGNS.search(data, end):
            ends.add(end := data.find(b"\n", sign.end()))
    indexes = []
    row = position = 0
    for end in sorted(ends):
        row += data.count(b"\n", position, end)
        position = end
        indexes.append(row)
    return indexes


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


@cache
def _holds_cue(literal: str) -> bool:
    return any(cue in literal.lower() for cue in CUES)
