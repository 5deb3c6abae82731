"""A GoogleTest program that is run by itself, or by a script. It may have any name."""

import re
from collections.abc import Sequence

from redproof.ecosystems.c.runners.output import cases, errors
from redproof.ecosystems.runner import STOPS, FailedCall, Report, Result, Runner, Tally, keeps_order
from redproof.ecosystems.site import Site
from redproof.shell.edits import ArgumentEdit
from redproof.shell.launchers import launched
from redproof.shell.words import Word

NAME = "googletest"

_STARTED = re.compile(r"^\[={10}\] Running \d+ tests? from", re.MULTILINE)
_ENDED = re.compile(r"^\[={10}\] \d+ tests? from .* ran\.", re.MULTILINE)
_FAILED = re.compile(r"^\[ RUN {6}\] (\S+)\n((?:(?!\[ RUN ).*\n)*?)\[  FAILED  \] ", re.MULTILINE)


def read(text: str) -> Report | None:
    started = len(_STARTED.findall(text)) if "[==========] " in text else 0
    if not started:
        return None
    results = [Result((name,), status) for name, status in cases(text)]
    tally = Tally.of(result.status for result in results)
    ended = len(_ENDED.findall(text)) >= started
    return Report(
        runner=NAME,
        tally=tally if ended else None,
        results=tuple(results),
        errors=tuple(e for test, said in _FAILED.findall(text) for e in errors(NAME, test, said)),
    )


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered and not keeps_order(tests, report):
        return None
    return ArgumentEdit(variable=f"GTEST_FILTER={':'.join(test.id for test in tests)}")


def is_itself(words: Sequence[str], site: Site, output: str) -> bool:
    """A program of the project's that has GoogleTest's options in it, and is no script."""
    program = site.root / site.subfolder / next(iter(launched(words)), "")
    if not site.holds(program):
        return False
    data = program.read_bytes()
    return b"\0" in data[:100] and b"gtest" in data


def why_partial(call: FailedCall) -> str | None:
    return STOPS if call.is_told("gtest_fail_fast") or call.env.get("GTEST_FAIL_FAST") else None


RUNNER = Runner(
    name=NAME,
    read=read,
    replaces=(NAME,),
    select=select,
    is_itself=is_itself,
    why_partial=why_partial,
)
