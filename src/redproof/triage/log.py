"""A log in bounded memory, with a fast way to look things up in it.

Past `WHOLE_BYTES`, the older part of a log keeps only the lines near a cue.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import BinaryIO

from redproof.triage.chunks import decode_lines, whole_lines
from redproof.triage.clean import clean
from redproof.triage.cues import cued_lines, holds_cue

MAX_LINE_CHARS = 1000
WHOLE_BYTES = 6 << 20
OLDER_BYTES = 4 << 20
_LINE_COST = 24  # so that a flood of short lines is bounded as well
_BEFORE, _AFTER = 8, 24  # lines kept around a cue
_TAIL = 60
_ANNOTATION = re.compile(r"##\[error\]|::error\b.*?::")


@dataclass(slots=True)
class _Part:
    """Consecutive lines, or what was kept of them."""

    data: bytes  # each line ends with a line feed
    numbers: Sequence[int]

    @property
    def cost(self) -> int:
        return len(self.data) + _LINE_COST * len(self.numbers)


class _Search:
    """Some of a log's lines as one text, which is far quicker to search than a list."""

    def __init__(self, text: str, indexes: Sequence[int]) -> None:
        self.text = text
        self.indexes = indexes

    def having(self, literal: str) -> Iterator[int]:
        text = self.text
        row = position = 0
        while (found := text.find(literal, position)) >= 0:
            row += text.count("\n", position, found)
            yield self.indexes[row]
            if (position := text.find("\n", found)) < 0:
                return


class Log:
    """Cleaned lines. An *index* counts the lines kept; `number` gives its place in the file.

    Searches look at the whole log until `focus` narrows them.
    """

    def __init__(self, parts: Sequence[_Part]) -> None:
        self._numbers = [part.numbers for part in parts]
        text = decode_lines(b"".join([part.data for part in parts]))
        self.lines = list(map(str.rstrip, text.split("\n")[:-1]))
        if max(map(len, self.lines), default=0) > MAX_LINE_CHARS:
            self.lines = [
                line if len(line) <= MAX_LINE_CHARS else _clipped(line) for line in self.lines
            ]
        self._all = self._likely = _Search(text, range(len(self.lines)))

    def number(self, index: int) -> int:
        for numbers in self._numbers:
            if index < len(numbers):
                break
            index -= len(numbers)
        return numbers[index]

    def focus(self, spans: Sequence[range]) -> "Log":
        """The same log, searched only within `spans`."""
        indexes = [index for span in spans for index in span]
        text = "\n".join(["\n".join(self.lines[span.start : span.stop]) for span in spans if span])
        cued = [indexes[row] for row in cued_lines(text.encode() + b"\n")]
        likely = sorted({*cued, *(index for span in spans for index in span[-_TAIL:])})
        view = copy(self)
        view._all = _Search(text, indexes)
        view._likely = _Search("\n".join([self.lines[index] for index in likely]), likely)
        return view

    def unannotated(self) -> "Log":
        """The same log as its tools printed it: Actions puts a mark before errors that it knows."""
        view = copy(self)
        view.lines = self.lines.copy()
        for index, match in self.grep("error", _ANNOTATION):
            view.lines[index] = self.lines[index][match.end() :]
        return view

    def without(self, spans: Sequence[range]) -> "Log":
        """The same log with these lines left blank."""
        view = copy(self)
        view.lines = self.lines.copy() if spans else self.lines
        for span in spans:
            view.lines[span.start : span.stop] = [""] * len(span)
        return view

    @property
    def is_whole(self) -> bool:
        return not self.lines or self.number(len(self.lines) - 1) == len(self.lines)

    @property
    def focused(self) -> Sequence[int]:
        return self._all.indexes

    @property
    def likely(self) -> Sequence[int]:
        """The lines in focus that hold a cue or stand near the end."""
        return self._likely.indexes

    def has(self, literal: str) -> bool:
        """Whether one of the likely lines contains `literal`."""
        return literal in self._likely.text

    def having(self, literal: str) -> Iterator[int]:
        return (self._likely if holds_cue(literal) else self._all).having(literal)

    def grep(self, literal: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """The lines that contain `literal` and match `pattern` from their start."""
        for index in self.having(literal):
            if match := pattern.match(self.lines[index]):
                yield index, match

    def hints(self, literal: str, pattern: re.Pattern[str]) -> bool:
        """Whether a likely line matches: a cheap test before a `grep` that has no cue."""
        return any(pattern.match(self.lines[index]) for index in self._likely.having(literal))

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


def load(stream: BinaryIO, wanted: Callable[[str], bool] | None = None) -> Log:
    """`wanted` names lines that are as good as a cue when a long log is thinned."""
    recent: deque[_Part] = deque()
    earliest: list[_Part] = []
    later: deque[_Part] = deque()
    total = recent_cost = earliest_cost = later_cost = 0
    for chunk in whole_lines(stream):
        data = clean(chunk if chunk.endswith(b"\n") else chunk + b"\n")
        count = data.count(b"\n")
        recent.append(_Part(data, range(total + 1, total + count + 1)))
        total += count
        recent_cost += recent[-1].cost
        while recent_cost > WHOLE_BYTES and len(recent) > 1:
            recent_cost -= recent[0].cost
            part = _near_cues(recent.popleft(), wanted)
            # The first errors are often the cause, and the last ones the verdict: keep both.
            if earliest_cost < OLDER_BYTES // 2:
                earliest.append(part)
                earliest_cost += part.cost
            elif part.numbers:
                later.append(part)
                later_cost += part.cost
                while later_cost > OLDER_BYTES // 2:
                    later_cost -= later.popleft().cost
    return Log([*earliest, *later, *recent])


def _near_cues(part: _Part, wanted: Callable[[str], bool] | None) -> _Part:
    count = len(part.numbers)
    lines = part.data.split(b"\n")
    cued = cued_lines(part.data)
    if wanted:
        texts = decode_lines(part.data).split("\n")
        own = [index for index in range(count) if wanted(texts[index])]
        cued = sorted(cued + own)
    # The edges stay, because a cue in the neighbouring chunk may need them.
    kept = list(range(min(_AFTER, count)))
    for index in [*cued, count - 1]:
        kept += range(max(index - _BEFORE, kept[-1] + 1), min(index + _AFTER, count))
    return _Part(b"\n".join([lines[i] for i in kept]) + b"\n", [part.numbers[i] for i in kept])


def _clipped(line: str) -> str:
    """Both ends of a long line. The second starts at a word: half a secret is not recognised."""
    end = MAX_LINE_CHARS // 4
    return f"{line[: MAX_LINE_CHARS - end - 3]} … {line[-end:].partition(' ')[2]}"
