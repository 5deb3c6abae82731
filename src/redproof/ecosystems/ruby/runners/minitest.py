"""Minitest, and Rails's runner on top of it. As with RSpec, the tally is a fallback."""

import re
from collections.abc import Sequence

from redproof.ecosystems.runner import Report, Tally, cannot_select, counted

NAME = "minitest"
select = cannot_select

_SUMMARY = re.compile(
    r"^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips", re.MULTILINE
)


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    failed, skipped = counted(lines, "failures", "errors"), counted(lines, "skips")
    passed = counted(lines, "runs", "tests") - failed - skipped
    return Report(runner=NAME, tally=Tally(passed, failed, skipped))


def find(words: Sequence[str]) -> int | None:
    return None  # it has no program: any script or rake task may load it
