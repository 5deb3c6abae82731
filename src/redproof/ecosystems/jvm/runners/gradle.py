"""Gradle, which prints a tally only when a test fails."""

import re
from collections.abc import Sequence

from redproof.ecosystems.jvm.logs import gradle_filter
from redproof.ecosystems.jvm.runners.filed import with_filed
from redproof.ecosystems.runner import (
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Tally,
    counted,
)
from redproof.ecosystems.site import Site
from redproof.model.triage import Failure
from redproof.shell.edits import ArgumentEdit, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "gradle"

_BUILD_FILE = r"(build|settings)\.gradle(\.kts)?"
_REPORTS = "build/test-results/*/TEST-*.xml"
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
        task = tasks.pop() if len(tasks) == 1 else ""
        return Report(runner=NAME, tally=Tally(passed, failed, skipped), task=task)
    if _NOT_RUN.search(text) and not _RUN.search(text):
        return Report(runner=NAME, tally=Tally())
    return None


def collect(site: Site, read: Report | None) -> list[Report] | None:
    return with_filed(NAME, site, read, _BUILD_FILE, _REPORTS)


def may_have_no_tests(failures: Sequence[Failure], text: str) -> bool:
    return not any("src/test/" in (failure.path or "") for failure in failures)


def find(words: Sequence[str]) -> int | None:
    return after(words, "gradlew?")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    """By the task's whole path, because a project without the test would refuse the filter."""
    task, filters = report.task, [gradle_filter(test.id) for test in tests]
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


def why_partial(call: FailedCall) -> str | None:
    """A failed task ends the build. With `--continue`, it still ends the tasks that need it."""
    tasks = [word for word in call.words[find(call.words) :] if not word.startswith("-")]
    if [task.rpartition(":")[2] for task in tasks if task != "clean"] != ["test"]:
        return "tasks other than `test` were asked for, and may not have run"
    if call.is_told(r"--fail-fast|\bfailFast\b", files=r".*\.gradle(\.kts)?"):
        return STOPS
    has_projects = call.is_told(r"\binclude\b", files=r"settings\.gradle(\.kts)?")
    if has_projects and "--continue" not in call.words:
        return "without `--continue` it leaves out the projects after one that fails"
    failed = call.output.count("Execution failed for task")
    return "another task failed" if failed > len(_FAILED_TASK.findall(call.output)) else None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    collect=collect,
    why_partial=why_partial,
    passes_silently=lambda text: True,
    may_have_no_tests=may_have_no_tests,
)
