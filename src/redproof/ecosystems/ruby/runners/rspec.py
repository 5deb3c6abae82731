"""RSpec. Its tally is read only where toolchains/ruby.py could not have its examples recorded."""

import re
from collections.abc import Sequence

from redproof.ecosystems.runner import (
    ArgumentEdit,
    Report,
    Result,
    Tally,
    counted,
    operands,
    option,
)
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "rspec"

_SUMMARY = re.compile(r"^\d+ examples?, \d+ failures?.*", re.MULTILINE)
_POSITION = re.compile(r"\[[\d:]+\]$")
_FLAGS = r"-[bw]|-f\w+|--(?:no-\S+|backtrace|warnings|colou?r|force-colou?r|tty|fail-fast)"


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


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered or not all(test.source for test in tests):
        return None
    # An example with no name runs with its whole file: another can take its position, and pass.
    named = all(not test.source.endswith("]") for test in tests)
    examples = [part for test in tests for part in ("--example", test.id)] if named else []
    files = (_POSITION.sub("", test.source) for test in tests)
    return ArgumentEdit(
        drop=[
            *operands(arguments, _FLAGS),
            *option(arguments, "-e", "--example", "-E", "--example-matches"),
        ],
        first=[*dict.fromkeys(files), *examples],
    )
