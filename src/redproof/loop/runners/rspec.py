"""RSpec, by its tally."""

import re
from collections.abc import Sequence

from redproof.loop.runners.base import Report, Tally, after, cannot_select, counted

NAME = "rspec"
select = cannot_select

_SUMMARY = re.compile(r"^\d+ examples?, \d+ failures?.*", re.MULTILINE)


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    failed, skipped = counted(lines, "failures?"), counted(lines, "pending")
    passed = counted(lines, "examples?") - failed - skipped
    broken = re.findall(r"^An error occurred while loading (.+)\.$", text, re.MULTILINE)
    return Report(runner=NAME, tally=Tally(passed, failed, skipped), broken=tuple(broken))


def find(words: Sequence[str]) -> int | None:
    return after(words, "rspec")
