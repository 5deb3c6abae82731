"""Gradle, which prints a tally only when a test fails."""

import re
from collections.abc import Sequence

from redproof.ecosystems.jvm.logs import gradle_filter
from redproof.ecosystems.runner import ArgumentEdit, Report, Result, Tally, counted, option
from redproof.ecosystems.triaged import failed_tests
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "gradle"

_SUMMARY = re.compile(r"^\d+ tests? completed, .*", re.MULTILINE)
# A pass from the cache would make a flaky test look steady.
_NOT_RUN = re.compile(r"^> Task \S*:test (?:NO-SOURCE|SKIPPED|FROM-CACHE)$", re.MULTILINE)
_RUN = re.compile(r"^> Task \S*:test(?: UP-TO-DATE)?$", re.MULTILINE)
_FAILED_TASK = re.compile(r"Execution failed for task '(\S+)'.*\n\s*> There were failing tests")


def read(text: str) -> Report | None:
    if lines := _SUMMARY.findall(text):
        failed, skipped = counted(lines, "failed"), counted(lines, "skipped")
        passed = counted(lines, "tests? completed") - failed - skipped
        tasks = set(_FAILED_TASK.findall(text))
        results = failed_tests(text, NAME, tasks.pop() if len(tasks) == 1 else "")
        return Report(runner=NAME, tally=Tally(passed, failed, skipped), results=tuple(results))
    if _NOT_RUN.search(text) and not _RUN.search(text):
        return Report(runner=NAME, tally=Tally())
    return None


def find(words: Sequence[str]) -> int | None:
    return after(words, "gradlew?")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    """By the task's whole path, because a project without the test would refuse the filter."""
    task, filters = tests[0].source, [gradle_filter(test.id) for test in tests]
    names = {task, task.removeprefix(":"), task.rpartition(":")[2], "check", "build"}
    excluded = option(arguments, "-x", "--exclude-task")
    asked = [word for word in arguments if word.text in names and word not in excluded]
    if ordered or not (task and asked and all(filters)):
        return None
    cached = [word for word in arguments if word.text == "--build-cache"]
    return ArgumentEdit(
        drop=[*asked, *cached, *option(arguments, "--tests")],
        last=[
            task,
            *(part for each in dict.fromkeys(filters) for part in ("--tests", each)),
        ],
    )
