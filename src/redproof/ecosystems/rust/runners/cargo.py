"""cargo test."""

import re
import shlex
from collections.abc import Sequence

from redproof.ecosystems.runner import (
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    counted,
    keeps_order,
    merged,
)
from redproof.shell.edits import ArgumentEdit, operands, option, switch
from redproof.shell.launchers import after
from redproof.shell.words import Word

NAME = "cargo"
FLAGS = (
    r"-[qrv]+|--(?:quiet|release|workspace|all[\w-]*|lib|bins|tests|doc|examples|benches|verbose"
    r"|locked|offline|frozen|no-[\w-]+|nocapture|exact|ignored|include-ignored|show-output)|--"
)

_STARTED = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. (.*)", re.MULTILINE)
_TEST = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_FAILED = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_RERUN = re.compile(r"^error: test failed, to rerun pass [`']([\w -]+)[`']$", re.MULTILINE)
# nextest shows what a failed test printed, which is a run of this kind.
_NEXTEST = re.compile(r"^ +Starting \d+ tests? across .*?(?:^ +Summary \[|\Z)", re.M | re.DOTALL)
_WORDS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET_KINDS = ("--all-targets", "--lib", "--bins", "--tests", "--examples", "--benches")


def read(text: str) -> Report | None:
    if "\nrunning " not in f"\n{text}":
        return None
    text = _NEXTEST.sub("", text)
    programs, lines = _STARTED.split(text)[1:], _SUMMARY.findall(text)
    if not programs:
        return None
    # Each program starts its tests by name, and prints them as they end.
    results = [
        Result((name,), _WORDS[word])
        for output in programs
        for name, word in sorted(_TEST.findall(output))
    ]
    # With -q only the output of failed tests names them; --show-output adds that of passed ones.
    quiet = [] if "\nsuccesses:\n" in text else _FAILED.findall(text)
    tally = Tally(*(counted(lines, label) for label in ("passed", "failed", "ignored")))
    targets = set(_RERUN.findall(text))
    return Report(
        runner=NAME,
        tally=tally if len(lines) >= len(programs) else None,
        results=merged(results, [Result((name,), "failed") for name in quiet]),
        task=targets.pop() if len(targets) == 1 else "",
    )


def find(words: Sequence[str]) -> int | None:
    return subcommand(words, "test")


def subcommand(words: Sequence[str], *names: str) -> int | None:
    at = after(words, "cargo")
    if at is None:
        return None
    at += any(word.startswith("+") for word in words[at : at + 1])
    return at + len(names) if tuple(words[at : at + len(names)]) == names else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    # A doctest's name holds its line number. It has a process to itself, so no order matters to it.
    names = [test.id for test in tests if " " not in test.id]
    if not names or not (keeps_order(tests, report) if ordered else len(names) == len(tests)):
        return None
    drop = [*operands(arguments, FLAGS), *switch(arguments, "-q", "--quiet", "--exact")]
    serial = ["--test-threads=1"] if ordered else []
    drop += option(arguments, "--test-threads") if ordered else []
    # So that only the failing program is built.
    target = shlex.split(report.task) if not ordered else []
    if target:
        drop += [*switch(arguments, *_TARGET_KINDS), *option(arguments, "--test", "--bin")]
    if "-p" in target:
        drop += switch(arguments, "--workspace", "--all")
        drop += option(arguments, "-p", "--package", "--exclude")
    return ArgumentEdit(
        drop=drop, first=target, last=[*_separator(arguments), *serial, "--exact", *names]
    )


def _separator(arguments: Sequence[Word]) -> list[str]:
    return [] if switch(arguments, "--") else ["--"]


def why_partial(call: FailedCall) -> str | None:
    if "--no-fail-fast" not in call.words:
        return "without `--no-fail-fast` it leaves out the test programs after one that fails"
    return None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    why_partial=why_partial,
    name_all=lambda arguments: ArgumentEdit(last=[*_separator(arguments), "--format=pretty"]),
)
