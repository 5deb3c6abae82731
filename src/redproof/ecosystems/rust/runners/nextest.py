"""cargo nextest. Each test has a process to itself, so their order is not searched."""

import re
from collections.abc import Sequence

from redproof.ecosystems.runner import (
    CRASHED,
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    counted,
)
from redproof.ecosystems.rust.runners.cargo import FLAGS, subcommand
from redproof.shell.edits import ArgumentEdit, operands, option
from redproof.shell.words import Word

NAME = "nextest"

_STARTED = re.compile(r"^ +Starting \d+ tests? across \d+ binar", re.MULTILINE)
_SUMMARY = re.compile(r"^ +Summary \[.*?\] (\d+(?:/\d+)?) tests? run: (.*)", re.MULTILINE)
_TEST = re.compile(
    r"^ *(?:TRY \d+ )?(PASS|LEAK|SKIP|FAIL|TIMEOUT|TMT|ABORT|SIG[A-Z]+) \[[^\]]*\] "
    r"(?:\(.*?\) )?(\S+) +(\S+)$",
    re.MULTILINE,
)
_WORDS: dict[str, Status] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}


def read(text: str) -> Report | None:
    if " across " not in text or not _STARTED.search(text):
        return None
    summaries = _SUMMARY.findall(text)
    lines = [counts for _, counts in summaries]
    # A test's last line stands: a retry follows its failure, and the summary repeats it.
    last = {(program, name): word for word, program, name in _TEST.findall(text)}
    failed = counted(lines, "failed", "timed out", "exec failed")
    return Report(
        runner=NAME,
        tally=Tally(counted(lines, "passed"), failed, counted(lines, "skipped")) if lines else None,
        results=tuple(
            Result((name,), _WORDS.get(word, "failed"), source=program)
            for (program, name), word in last.items()
        ),
        stopped_at_failure=any("/" in ran for ran, _ in summaries),
    )


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered:
        return None
    chosen = " | ".join(f"binary_id(={test.source}) & test(={test.id})" for test in tests)
    replaced = option(
        arguments, "-E", "--filterset", "--filter-expr", "--partition", "--status-level"
    )
    return ArgumentEdit(
        drop=[*operands(arguments, FLAGS), *replaced], first=["--status-level=pass", "-E", chosen]
    )


def why_partial(call: FailedCall) -> str | None:
    endings = (word for word, _, _ in _TEST.findall(call.output))
    return CRASHED if any(word.startswith(("SIG", "ABORT")) for word in endings) else None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=lambda words: subcommand(words, "nextest", "run"),
    select=select,
    why_partial=why_partial,
)
