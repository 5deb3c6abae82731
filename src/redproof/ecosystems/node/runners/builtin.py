"""Node's own runner, as TAP or as its spec reporter prints it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from redproof.ecosystems.runner import (
    OpenGroups,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    any_of,
    keeps_order,
)
from redproof.shell.edits import ArgumentEdit, operands, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "node"

_COUNT = re.compile(r"^[#ℹ] (suites|pass|fail|cancelled|skipped|todo) (\d+)$", re.MULTILINE)
_OPENS = re.compile(r"( *)(?:# Subtest:|▶) (.*)")
_TAP = re.compile(r"( *)(ok|not ok) \d+ - (.*?)( # (?:SKIP|TODO)\b.*)?")
_SPEC = re.compile(r"( *)([✔✖﹣⚠▶]) (.*?) \([\d.]+ms\)( # .*)?")
_LOCATION = re.compile(r" +location: '(.+):\d+:\d+'")
_FILE = re.compile(r"\S+\.[cm]?[jt]s")


def read(text: str) -> Report | None:
    counts = _COUNT.findall(text)
    if not any(label == "cancelled" for label, _ in counts):
        return None

    def total(*labels: str) -> int:
        return sum(int(number) for label, number in counts if label in labels)

    results = list(_results(text.partition("\n✖ failing tests:")[0], total("suites") > 0))
    # A file that reported no test, because it crashed or left early, stands in for one.
    files = [result for result in results if _FILE.fullmatch(result.id) and not result.group]
    empty = sum(file.status == "passed" for file in files)
    broken = tuple(file.id for file in files if file.status == "failed")
    return Report(
        runner=NAME,
        tally=Tally(total("pass") - empty, total("fail", "cancelled"), total("skipped", "todo")),
        results=tuple(result for result in results if result not in files),
        broken=broken,
        broke_late=0 < len(broken) <= text.count("asynchronous activity after the test ended"),
    )


def _results(text: str, has_suites: bool) -> Iterator[Result]:
    outline = OpenGroups()
    last: Result | None = None
    for line in text.splitlines():
        if test := _TAP.fullmatch(line) or _SPEC.fullmatch(line):
            status: Status = "passed" if test[2] in ("ok", "✔", "▶") else "failed"
            names = (*outline.around(test[1]), _unescape(test[3], line))
            # Spec output does not tell a suite from a test with subtests.
            parent = (
                has_suites and test.re is _SPEC and last is not None and last.names[:-1] == names
            )
            if last:
                yield last
            last = Result(names, "skipped" if test[4] or test[2] == "﹣" else status, group=parent)
        elif opened := _OPENS.fullmatch(line):
            outline.enter(opened[1], _unescape(opened[2], line))
        elif last and line.strip() == "type: 'suite'":
            last = replace(last, group=True)
        elif last and (location := _LOCATION.fullmatch(line)):
            last = replace(last, source=location[1])
    if last:
        yield last


def _unescape(name: str, line: str) -> str:
    return re.sub(r"\\([\\#])", r"\1", name) if line.lstrip()[0].isascii() else name


def find(words: Sequence[str]) -> int | None:
    return words.index("--test") + 1 if after(words, "node|tsx") and "--test" in words else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered and not keeps_order(tests, report):
        return None
    # A subtest runs only if the test around it does. Naming a suite would run all of it.
    suites = {result.names for result in report.results if result.group}
    names = [
        name
        for test in tests
        for depth, name in enumerate(test.names, 1)
        if depth == len(test.names) or test.names[:depth] not in suites
    ]
    serial = ["--test-concurrency=1"] if ordered else []
    replaced = option(
        arguments, "--test-name-pattern", *(["--test-concurrency"] if ordered else [])
    )
    paths = operands(arguments, r"--(?:experimental|no)-[\w-]+")
    files = [_file(test, paths) for test in tests]
    # Every file costs a process, even when all its tests are left out.
    known = all(files) and not ordered
    return ArgumentEdit(
        drop=[*replaced, *(paths if known else [])],
        first=[*serial, f"--test-name-pattern={any_of(names)}"],
        last=list(dict.fromkeys(files)) if known else [],
    )


def _file(test: Result, paths: Sequence[Word]) -> str:
    """The test's file from the folder of the run, which only the paths in the command give away."""
    for path in paths:
        start = re.split(r"[*?[{]", path.text.removeprefix("./"))[0]
        if start and (place := f"/{test.source}".find(f"/{start}")) >= 0:
            return test.source[place:]
    return ""


RUNNER = Runner(name=NAME, read=read, find=find, select=select, options_come_first=True)
