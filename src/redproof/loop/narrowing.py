"""Rewrite a shell line so that its test runner runs only some tests.

The line stays one that a person can paste. Behind a wrapper it is a guess, which a run must check.
"""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence

from redproof.ecosystems.ids import TestId
from redproof.ecosystems.runner import FAILING, Report, Result, Runner, Status, Tally
from redproof.ecosystems.wrapper import Route
from redproof.loop.calls import calls
from redproof.loop.outcome import Outcome
from redproof.loop.recording import runner_of
from redproof.loop.symptom import Symptom
from redproof.shell.edits import ArgumentEdit, edited, extending
from redproof.shell.steps import Word, commands

MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument, and the line is one

_Editor = Callable[[Sequence[Word]], ArgumentEdit | None]


def narrowings(symptom: Symptom) -> list[str]:
    """Lines that may run only the symptom's tests, best first. None if there is nothing to gain."""
    outcome = symptom.red
    found = _locate(symptom.focus, outcome, FAILING)
    if found is None:
        return []
    report, tests = found
    select, ran = runner_of(report).select, _total(outcome, report).ran
    counts_all = report.tally and report.unit == "tests" and not report.stopped_at_failure
    # Even then: a count of one does not show that the test which passed was ours.
    if counts_all and ran <= len(tests) and not report.counts_only:
        return []
    lines = list(_rewrites(report, outcome, lambda words: select(words, tests, report, False)))
    leaner = [runner_of(report).build_less(line, tests, report) for line in lines[:1]]
    return [line for line in dict.fromkeys([*leaner, *lines]) if line and line != outcome.command]


def narrow(symptom: Symptom) -> str | None:
    return next(iter(narrowings(symptom)), None)


def others_run(symptom: Symptom, outcome: Outcome) -> int:
    """How many tests ran beside the symptom's, their other parameters and the tests around them."""
    ours = [r for report in outcome.reports for test in symptom.focus for r in report.called(test)]
    functions = {_function(result) for result in ours}
    around = {result.names[:depth] for result in ours for depth in range(len(result.names))}
    ran = [r for r in outcome.results if r.status != "skipped" and not r.group]
    unnamed = max((outcome.tally or Tally()).ran - len(ran), 0)
    return unnamed + sum(_function(r) not in functions and r.names not in around for r in ran)


def _function(result: Result) -> tuple[str, tuple[str, ...], str]:
    test = TestId.parse(result.id)
    return test.file, test.groups, test.name.partition("(")[0].partition(" with data set ")[0]


def in_order(tests: Sequence[str], outcome: Outcome) -> str | None:
    """A line that runs exactly these of `outcome.order`, in this order, or None.

    Most runners can only leave tests out, so for them the order must be that of the run.
    Jest, Vitest and Go keep each file or package apart, and for them the tests must share one.
    """
    found = _locate(tests, outcome, ("passed", *FAILING))
    if found is None:
        return None
    report, results = found
    select = runner_of(report).select
    lines = _rewrites(report, outcome, lambda words: select(words, results, report, True))
    return next(lines, None)


def naming_tests(outcome: Outcome) -> str | None:
    """The same run, made to name every test. None if it did, or cannot.

    Names fill `Outcome.order`, and show a deleted test more surely than a tally does.
    """
    for report in outcome.reports:
        if (name_all := runner_of(report).name_all) and not report.names_passes:
            return next(_rewrites(report, outcome, name_all), None)
    return None


def _total(outcome: Outcome, like: Report) -> Tally:
    tallies = (r.tally for r in outcome.reports if r.tally and r.runner == like.runner)
    return sum(tallies, Tally())


def _locate(
    names: Sequence[str], outcome: Outcome, statuses: tuple[Status, ...]
) -> tuple[Report, list[Result]] | None:
    for report in outcome.reports if names else ():
        groups = [[r for r in report.called(name) if r.status in statuses] for name in names]
        if all(groups):
            return report, list(dict.fromkeys(result for group in groups for result in group))
    return None


def _rewrites(report: Report, outcome: Outcome, editor: _Editor) -> Iterator[str]:
    command, runner = outcome.command, runner_of(report)
    found = [call for call in calls(runner, commands(command)) if call.runs_tests]
    sessions = [each for each in outcome.reports if each.runner == report.runner]
    lines: list[str | None] = []
    if not found:
        lines += _behind_wrappers(runner, report, outcome, editor)
    # Of several calls, only recorded sessions say which one ran the test.
    elif len(sessions) <= len(found) and (len(found) == 1 or report.folder is not None):
        call = found[sessions.index(report)]
        edit = editor(call.arguments)
        lines.append(edited(command, call.words, call.at, edit) if edit else None)
    return (line for line in lines if line and len(os.fsencode(line)) <= MAX_COMMAND_BYTES)


def _behind_wrappers(
    runner: Runner, report: Report, outcome: Outcome, editor: _Editor
) -> Iterator[str | None]:
    """A script that is left as it is comes first, since it may be what broke."""
    command = outcome.command
    routes = [each for each in outcome.routes if _leads_to(each[2], report)]

    def replacing(start: int, end: int, route: Route) -> str | None:
        text = _along(route, runner, editor)
        return text and command[:start] + text + command[end:]

    yield from (replacing(*each) for each in routes if each[2].takes != "call")
    if assignments := _assignments(runner, editor(())):
        is_one = len(commands(command)) == 1
        yield f"{assignments} {command}" if is_one else f"export {assignments}; {command}"
    yield from (replacing(*each) for each in routes if each[2].takes == "call")


def _leads_to(route: Route, report: Report) -> bool:
    return None in (route.folder, report.folder) or route.folder == report.folder


def _assignments(runner: Runner, edit: ArgumentEdit | None) -> str:
    if edit is None or (runner.as_variable is None and (edit.first or edit.last)):
        return ""
    added = runner.as_variable and extending(*runner.as_variable([*edit.first, *edit.last]))
    return " ".join(filter(None, [edit.variable, added]))


def _along(route: Route, runner: Runner, editor: _Editor) -> str | None:
    """What takes the place of the wrapper's command."""
    call = next(iter(calls(runner, commands(route.call)[-1:])), None)
    edit = editor(call.arguments if call else ()) if call or not route.call else None
    if edit is None:
        return None
    if call and route.takes == "call":
        return f"{route.start} {edited(route.call, call.words, call.at, edit)}".strip()
    start, added = f"{edit.variable} {route.start}".strip(), [*edit.first, *edit.last]
    if route.takes == "variable":
        variable = runner.as_variable and runner.as_variable(added)
        return variable and start + shlex.quote("=".join(variable))
    kept = [word.text for word in call.arguments] if call else []
    # Nothing can be taken out of a script. A path that stays only loads more files.
    clashes = any(word.text.startswith("-") and word.text in added for word in edit.drop)
    clashes |= bool(edit.drop) and not any(word.startswith("-") for word in added)
    has_paths = any(not word.startswith("-") for word in kept)
    if clashes or not added or (edit.first and has_paths and runner.options_come_first):
        return None
    if route.takes == "value":
        return start + shlex.quote(shlex.join(added).replace("$", "$$"))
    return f"{start} {shlex.join(added)}"
