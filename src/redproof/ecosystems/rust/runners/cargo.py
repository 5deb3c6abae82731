"""cargo test."""

import re
from collections.abc import Sequence

from redproof.ecosystems.runner import (
    ArgumentEdit,
    Report,
    Result,
    Status,
    Tally,
    counted,
    merged,
    operands,
)
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "cargo"

_STARTED = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. (.*)", re.MULTILINE)
_TEST = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_FAILED = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_WORDS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_FLAGS = (
    r"-[qrv]+|--(?:quiet|release|workspace|all[\w-]*|lib|bins|tests|locked|offline|frozen|no-[\w-]+"
    r"|nocapture|exact|ignored|include-ignored|show-output)|--"
)


def read(text: str) -> Report | None:
    started, lines = len(_STARTED.findall(text)), _SUMMARY.findall(text)
    if not started:
        return None
    results = [Result((name,), _WORDS[word]) for name, word in _TEST.findall(text)]
    # With -q only the output of failed tests names them; --show-output adds that of passed ones.
    quiet = [] if "\nsuccesses:\n" in text else _FAILED.findall(text)
    named = merged(results, [Result((name,), "failed") for name in quiet])
    tally = Tally(*(counted(lines, label) for label in ("passed", "failed", "ignored")))
    return Report(runner=NAME, tally=tally if len(lines) >= started else None, results=named)


def find(words: Sequence[str]) -> int | None:
    at = after(words, "cargo")
    if at is None:
        return None
    at += any(word.startswith("+") for word in words[at : at + 1])
    return at + 1 if "test" in words[at : at + 1] else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    names = [test.id for test in tests]
    if ordered or any(" " in name for name in names):  # a doctest's name holds its line number
        return None
    replaced = [word for word in arguments if word.text in ("-q", "--quiet", "--exact")]
    separator = [] if any(word.text == "--" for word in arguments) else ["--"]
    return ArgumentEdit(
        drop=[*operands(arguments, _FLAGS), *replaced], last=[*separator, "--exact", *names]
    )
