"""Runs of changed lines. We splice them ourselves: `git apply --unidiff-zero` misplaces some."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby


@dataclass(frozen=True)
class Hunk:
    """`old` lines became `new` lines. Both count from 0, and one of them may be empty."""

    old: range
    new: range


def split_lines(data: bytes) -> list[bytes]:
    """As git counts them: only a line feed ends a line, and every byte is kept."""
    return io.BytesIO(data).readlines()


def hunks_between(old: Sequence[object], new: Sequence[object]) -> list[Hunk]:
    # Equal ends are cut off first because SequenceMatcher is quadratic.
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(None, left, right, autojunk=len(left) > 2000)
    return [
        Hunk(range(head + a, head + b), range(head + c, head + d))
        for tag, a, b, c, d in matcher.get_opcodes()
        if tag != "equal"
    ]


def with_spacing(old: Sequence[bytes], new: Sequence[bytes], hunks: Sequence[Hunk]) -> list[Hunk]:
    """`hunks` from a diff that ignored spacing, and between them the lines that it passed over."""
    found: list[Hunk] = []
    old_at = new_at = 0
    for hunk in (*hunks, Hunk(range(len(old), len(old)), range(len(new), len(new)))):
        pairs = zip(old[old_at : hunk.old.start], new[new_at : hunk.new.start], strict=True)
        for differs, run in groupby(before != after for before, after in pairs):
            size = len(list(run))
            if differs:
                found.append(Hunk(range(old_at, old_at + size), range(new_at, new_at + size)))
            old_at, new_at = old_at + size, new_at + size
        found.append(hunk)
        old_at, new_at = hunk.old.stop, hunk.new.stop
    return found[:-1]


def undo(old: Sequence[bytes], new: Sequence[bytes], hunks: Iterable[Hunk]) -> bytes:
    """The new file, with the old lines back wherever one of `hunks` is."""
    lines: list[bytes] = []
    position = 0
    for hunk in sorted(hunks, key=lambda hunk: (hunk.new.start, hunk.old.start)):
        lines += new[position : hunk.new.start]
        lines += old[hunk.old.start : hunk.old.stop]
        position = hunk.new.stop
    return join_lines([*lines, *new[position:]])


def join_lines(lines: Sequence[bytes]) -> bytes:
    """A file's last line may lack its line feed, and then needs one if it is no longer last."""
    ended = (line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1])
    return b"".join([*ended, *lines[-1:]])


def carry(span: range, hunks: Iterable[Hunk]) -> range:
    """Where old lines are in the new file, widened to hold every hunk that touches them."""
    start, stop = span.start, span.stop
    for hunk in hunks:
        if hunk.old.stop <= span.start:
            start += len(hunk.new) - len(hunk.old)
        elif hunk.old.start < span.start:
            start = hunk.new.start
        if hunk.old.stop <= span.stop and (hunk.old.start < span.stop or not span):
            stop += len(hunk.new) - len(hunk.old)
        elif hunk.old.start < span.stop:
            stop = hunk.new.stop
    return range(start, max(start, stop))
