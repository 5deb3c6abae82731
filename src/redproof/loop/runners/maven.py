"""Maven's Surefire and Failsafe, by their tallies."""

import re
from collections.abc import Sequence

from redproof.loop.runners.base import Report, Tally, cannot_select

NAME = "maven"
select = cannot_select

_SUMMARY = re.compile(
    r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$",
    re.MULTILINE,
)


def read(text: str) -> Report | None:
    rows = [map(int, row) for row in _SUMMARY.findall(text)]
    if not rows:
        return None
    ran, failures, errors, skipped = map(sum, zip(*rows, strict=True))
    failed = failures + errors
    return Report(runner=NAME, tally=Tally(ran - failed - skipped, failed, skipped))


def find(words: Sequence[str]) -> int | None:
    return None  # which goals run tests is up to the project
