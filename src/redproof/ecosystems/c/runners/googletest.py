"""A GoogleTest program that is run by itself, or by a script. It may have any name."""

import re
from collections.abc import Sequence

from redproof.ecosystems.c.runners.output import cases, errors
from redproof.ecosystems.runner import Report, Result, Runner, Tally, keeps_order
from redproof.shell.edits import ArgumentEdit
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


RUNNER = Runner(name=NAME, read=read, replaces=(NAME,), select=select)
