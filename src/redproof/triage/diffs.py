"""Unified diffs. They quote source, so their words are no errors; ending a step, they are one."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.triage.finding import Finding
from redproof.triage.log import Log

_MAX_FILES, _MAX_LINES = 1000, 5000
_NEW_FILE = re.compile(r"\+\+\+ (?:b/)?(?P<path>\S+)")
_CHANGE = re.compile(r"[+-]\s*\S")
_HUNK = re.compile(r"@@ -\d+(?:,(?P<old>\d{1,9}))? \+(?P<line>\d{1,9})(?:,(?P<new>\d{1,9}))? @@")


def read_diffs(log: Log) -> Iterator[Finding]:
    span = range(0)
    for index, match in islice(log.grep("+++ ", _NEW_FILE), _MAX_FILES):
        if index not in span and (hunk := log.first(_HUNK, range(index + 1, index + 2))):
            span = range(max(index - 1, 0), _end(log, hunk[0]))
            changes = (log.lines[i] for i in span[3:] if _CHANGE.match(log.lines[i]))
            yield Finding(
                tool="diff",
                kind="other",
                index=index,
                span=span,
                message=f"differs: {next(changes, 'blank lines')}",
                path=match["path"],
                line=int(hunk[1]["line"]),
            )


def _end(log: Log, start: int) -> int:
    """Each hunk says how long it is, so an indented error below it is not swallowed."""
    old = new = 0
    stop = min(start + _MAX_LINES, len(log.lines))
    for index in range(start, stop):
        sign = log.lines[index][:1]
        if hunk := _HUNK.match(log.lines[index]):
            old, new = int(hunk["old"] or 1), int(hunk["new"] or 1)
        elif sign in " +-" and max(old, new) > 0:
            old, new = old - (sign != "+"), new - (sign != "-")
        elif sign != "\\":
            return index
    return stop
