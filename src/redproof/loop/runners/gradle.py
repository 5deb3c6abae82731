"""Gradle, which prints a tally only when a test fails."""

import re
from collections.abc import Sequence

from redproof.loop.runners.base import Report, Tally, cannot_select, counted

NAME = "gradle"
select = cannot_select

_SUMMARY = re.compile(r"^\d+ tests? completed, .*", re.MULTILINE)
_NOT_RUN = re.compile(r"^> Task \S*:test (?:NO-SOURCE|SKIPPED)$", re.MULTILINE)
_RUN = re.compile(r"^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$", re.MULTILINE)


def read(text: str) -> Report | None:
    if lines := _SUMMARY.findall(text):
        failed, skipped = counted(lines, "failed"), counted(lines, "skipped")
        passed = counted(lines, "tests? completed") - failed - skipped
        return Report(runner=NAME, tally=Tally(passed, failed, skipped))
    if _NOT_RUN.search(text) and not _RUN.search(text):
        return Report(runner=NAME, tally=Tally())
    return None


def find(words: Sequence[str]) -> int | None:
    return None  # a passing run prints no tally, so a call promises none
