"""Rewrite a shell line so that its test runner runs only some tests."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from redproof.loop.runners.base import Edit, Report, Result, Runner
from redproof.loop.runners.table import RUNNERS
from redproof.loop.shell import Word, steps

if TYPE_CHECKING:  # both are built on this package
    from redproof.loop.outcome import Outcome
    from redproof.loop.symptom import Symptom

MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument, and the line is one
_SCRIPT = re.compile(r"^> \S.*\n> (.+)$|^\$ (.+)$", re.MULTILINE)


def narrow(command: str, symptom: Symptom, outcome: Outcome) -> str | None:
    """A line that runs only the symptom's tests. None if there is none, or nothing to gain."""
    found = _locate(symptom.focus, outcome, ("failed", "unfinished"))
    if found is None:
        return None
    report, tests = found
    tally = report.tally
    already = tally and report.unit == "tests" and tally.passed + tally.failed <= len(tests)
    return None if already else _rewrite(command, tests, report, outcome, ordered=False)


def in_order(command: str, tests: Sequence[str], outcome: Outcome) -> str | None:
    """A line that runs exactly these of `outcome.order`, in this order, or None.

    JavaScript runners can only leave tests out, so for them the order must be that of the run.
    """
    found = _locate(tests, outcome, ("passed", "failed", "unfinished"))
    return found and _rewrite(command, found[1], found[0], outcome, ordered=True)


def _locate(
    names: Sequence[str], outcome: Outcome, statuses: tuple[str, ...]
) -> tuple[Report, list[Result]] | None:
    for report in outcome.reports if names else ():
        known = {result.id: result for result in report.results if result.status in statuses}
        groups = [
            [known[name]] if name in known else [r for r in known.values() if r.is_called(name)]
            for name in names
        ]
        if all(groups):
            return report, [result for group in groups for result in group]
    return None


def _rewrite(
    command: str, tests: list[Result], report: Report, outcome: Outcome, *, ordered: bool
) -> str | None:
    runner = next(runner for runner in RUNNERS if report.runner == runner.NAME)
    commands = [each for step in steps(command) or () for each in step.commands if each]
    calls = list(_calls(runner, commands))
    sessions = [each for each in outcome.reports if each.runner == runner.NAME]
    # Of several calls, only pytest's recorded sessions say which one ran the test.
    if calls and (len(calls) == 1 == len(sessions) or report.targets is not None):
        if len(sessions) > len(calls):
            return None
        words, at = calls[sessions.index(report)]
        edit = runner.select(words[at:], tests, report, ordered)
        line = edit and _apply(command, words, at, edit)
    else:
        line = (
            None
            if calls
            else _through_script(command, commands, runner, tests, report, outcome, ordered)
        )
    return line if line and len(line.encode()) <= MAX_COMMAND_BYTES else None


def _calls(
    runner: Runner, commands: list[tuple[Word, ...]]
) -> Iterator[tuple[tuple[Word, ...], int]]:
    for words in commands:
        texts = [word.text for word in words]
        if (at := runner.find(texts)) is not None and "--version" not in texts:
            yield words, at


def _through_script(
    command: str,
    commands: list[tuple[Word, ...]],
    runner: Runner,
    tests: list[Result],
    report: Report,
    outcome: Outcome,
    ordered: bool,
) -> str | None:
    """Pass arguments through `npm test`, which prints the script that it appends them to."""
    launches = [(words, name) for words in commands if (name := _package_manager(words))]
    scripts = [steps(npm or yarn) for npm, yarn in _SCRIPT.findall(outcome.text)]
    last = [script[-1].commands[-1] for script in scripts if script]
    calls = list(_calls(runner, last))
    if len(launches) != 1 or len(calls) != 1:
        return None
    (words, manager), (called, at) = launches[0], calls[0]
    edit = runner.select(called[at:], tests, report, ordered)
    # An option cannot be taken out of the script, and one after a path may be read as a path.
    if edit is None or any(word.text.startswith("-") for word in edit.drop):
        return None
    if edit.variable or (edit.first and any(not w.text.startswith("-") for w in called[at:])):
        return None
    if ordered and edit.drop:
        return None
    separator = ["--"] if manager == "npm" and all(word.text != "--" for word in words) else []
    return _apply(command, words, len(words), Edit(last=[*separator, *edit.first, *edit.last]))


def _package_manager(words: Sequence[Word]) -> str | None:
    line = " ".join(word.text for word in words)
    match = re.fullmatch(r"(?:\w+=\S* )*(?:\S*/)?(npm|pnpm|yarn) (?:t|(?:run )?test[\w:-]*)", line)
    return match[1] if match else None


def _apply(command: str, words: Sequence[Word], at: int, edit: Edit) -> str:
    changes = [(len(command[: word.start].rstrip(" \t")), word.end, "") for word in set(edit.drop)]
    for place, added in ((words[at - 1].end, edit.first), (words[-1].end, edit.last)):
        changes.append((place, place, "".join(f" {shlex.quote(word)}" for word in added)))
    if edit.variable:
        changes.append((words[0].start, words[0].start, f"{edit.variable} "))
    line, position = "", 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        line += command[position:start] + text
        position = end
    return line + command[position:]
