"""Rewrite a shell line so that its test runner runs only some tests."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from redproof.ecosystems.runner import ArgumentEdit, Report, Result, Runner
from redproof.ecosystems.table import runners
from redproof.loop.calls import Call, calls, launches, scripts
from redproof.shell.steps import Word, commands

if TYPE_CHECKING:  # both are built on this package
    from redproof.loop.outcome import Outcome
    from redproof.loop.symptom import Symptom

MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument, and the line is one

_Editor = Callable[[Sequence[Word]], ArgumentEdit | None]


def narrow(command: str, symptom: Symptom, outcome: Outcome) -> str | None:
    """A line that runs only the symptom's tests. None if there is none, or nothing to gain."""
    found = _locate(symptom.focus, outcome, ("failed", "unfinished"))
    if found is None:
        return None
    report, tests = found
    tally, select = report.tally, _runner_of(report).select
    counts_all = report.unit == "tests" and "--maxfail=0" not in report.switches
    is_alone = tally and counts_all and tally.passed + tally.failed <= len(tests)
    # Even then: a count of one does not show that the test which passed was ours.
    if is_alone and not report.counts_only:
        return None
    line = _rewrite(command, report, outcome, lambda words: select(words, tests, report, False))
    return None if line == command else line


def in_order(command: str, tests: Sequence[str], outcome: Outcome) -> str | None:
    """A line that runs exactly these of `outcome.order`, in this order, or None.

    JavaScript runners can only leave tests out, so for them the order must be that of the run.
    Jest and Vitest keep each file apart, and for them the tests must share one.
    """
    found = _locate(tests, outcome, ("passed", "failed", "unfinished"))
    if found is None:
        return None
    report, results = found
    select = _runner_of(report).select
    return _rewrite(command, report, outcome, lambda words: select(words, results, report, True))


def naming_tests(command: str, outcome: Outcome) -> str | None:
    """The same run, made to name every test. None if it did, or cannot.

    Names fill `Outcome.order`, and show a deleted test more surely than a tally does.
    """
    terse = [r for r in outcome.reports if r.verbose and not (r.names_passes and r.unit == "tests")]
    if not terse:
        return None
    return _rewrite(command, terse[0], outcome, lambda _: ArgumentEdit(last=[terse[0].verbose]))


def _locate(
    names: Sequence[str], outcome: Outcome, statuses: tuple[str, ...]
) -> tuple[Report, list[Result]] | None:
    for report in outcome.reports if names else ():
        groups = [[r for r in report.called(name) if r.status in statuses] for name in names]
        if all(groups):
            return report, list(dict.fromkeys(result for group in groups for result in group))
    return None


def _rewrite(command: str, report: Report, outcome: Outcome, editor: _Editor) -> str | None:
    found = calls(_runner_of(report), commands(command))
    found = [call for call in found if all(word.text != "--version" for word in call.words)]
    sessions = [each for each in outcome.reports if each.runner == report.runner]
    line = None
    if not found:
        line = _through_script(command, report, outcome, editor)
    # Of several calls, only recorded sessions say which one ran the test.
    elif len(sessions) <= len(found) and (len(found) == 1 or report.targets is not None):
        call = found[sessions.index(report)]
        edit = editor(call.arguments)
        line = _apply(command, call, edit) if edit else None
    return line if line and len(line.encode(errors="replace")) <= MAX_COMMAND_BYTES else None


def _through_script(command: str, report: Report, outcome: Outcome, editor: _Editor) -> str | None:
    """Pass arguments through `npm test`, which appends them to its script."""
    endings = [words for each in scripts(command, outcome.text) for words in commands(each)[-1:]]
    launched, found = launches(command), calls(_runner_of(report), endings)
    if len(launched) != 1 or len(found) != 1:
        return None
    (words, manager), arguments = launched[0], found[0].arguments
    edit = editor(arguments)
    # Nothing can be taken out of the script. A path that stays only loads more files.
    if edit is None or edit.variable or any(word.text.startswith("-") for word in edit.drop):
        return None
    if edit.first and any(not word.text.startswith("-") for word in arguments):
        return None  # after a path, an option would be read as another
    added = [*(["--"] if manager == "npm" else []), *edit.first, *edit.last]
    # Without `run`, pnpm takes the options for its own.
    run = ["run"] if manager == "pnpm" and words[-2].text != "run" else []
    return _apply(command, Call(words, len(words) - 1), ArgumentEdit(first=run, last=added))


def _apply(command: str, call: Call, edit: ArgumentEdit) -> str:
    changes = [(len(command[: word.start].rstrip(" \t")), word.end, "") for word in set(edit.drop)]
    for word, added in ((call.words[call.at - 1], edit.first), (call.words[-1], edit.last)):
        changes.append((word.end, word.end, "".join(f" {shlex.quote(each)}" for each in added)))
    if edit.variable:
        changes.append((call.words[0].start, call.words[0].start, f"{edit.variable} "))
    line, position = "", 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        line += command[position:start] + text
        position = end
    return line + command[position:]


def _runner_of(report: Report) -> Runner:
    return next(runner for runner in runners() if report.runner == runner.NAME)
