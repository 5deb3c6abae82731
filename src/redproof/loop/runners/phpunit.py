"""PHPUnit, by its tally."""

import re
from collections.abc import Sequence

from redproof.loop.runners.base import Report, Tally, after, cannot_select, counted, labelled

NAME = "phpunit"
select = cannot_select

_PASSED = re.compile(r"^OK \(\d+ tests?, \d+ assertions?\)", re.MULTILINE)
_SUMMARY = re.compile(r"^Tests: \d+, Assertions: \d+.*", re.MULTILINE)


def read(text: str) -> Report | None:
    clean, lines = _PASSED.findall(text), _SUMMARY.findall(text)
    if not clean and not lines:
        return None
    failed, skipped = (
        labelled(lines, "Failures", "Errors"),
        labelled(lines, "Skipped", "Incomplete"),
    )
    passed = counted(clean, "tests?") + labelled(lines, "Tests") - failed - skipped
    return Report(runner=NAME, tally=Tally(passed, failed, skipped))


def find(words: Sequence[str]) -> int | None:
    return after(words, r"phpunit(?:\.phar)?")
