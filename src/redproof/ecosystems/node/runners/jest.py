"""Jest."""

import re
from collections.abc import Sequence

from redproof.ecosystems.events import collector
from redproof.ecosystems.node.runners import attach
from redproof.ecosystems.runner import (
    OpenGroups,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    any_of,
    counted,
    keeps_order,
    merged,
)
from redproof.shell.edits import ArgumentEdit, operands, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "jest"

_SUMMARY = re.compile(r"^Tests: +(.*\d+ total)$", re.MULTILINE)
_FILE = re.compile(r" ?(?:PASS|FAIL) +(?:.*? )??(\S+\.[cm]?[jt]sx?)(?: \([^()]*\))?")
_TEST = re.compile(r"( +)([✓√✕×]|○ skipped|✎ todo) (.*?)(?: \([\d.]+ m?s\))?")
_MARKS: dict[str, Status] = {"✓": "passed", "√": "passed", "✕": "failed", "×": "failed"}
_FLAGS = r"-i|--(?:ci|verbose|silent|coverage|runInBand|forceExit|no-[\w-]+|passWithNoTests)"


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    results: list[Result] = []
    failed: list[Result] = []
    broken: list[str] = []
    file, outline, listing = "", OpenGroups(), False
    for line in text.splitlines():
        if header := _FILE.fullmatch(line):
            file, outline, listing = header[1], OpenGroups(), True
        elif line == "  ● Test suite failed to run":
            broken.append(file)
        elif line.startswith("  ● "):
            listing = False
            if line != "  ● Console":
                failed.append(Result(tuple(line[4:].split(" › ")), "failed", file))
        elif listing and (test := _TEST.fullmatch(line)):
            names = (*outline.around(test[1]), test[3])
            results.append(Result(names, _MARKS.get(test[2], "skipped"), file))
        elif listing and line.startswith("  "):
            outline.enter(line[: -len(line.lstrip())], line.strip())
    tally = Tally(
        counted(lines, "passed"), counted(lines, "failed"), counted(lines, "skipped", "todo")
    )
    return Report(
        runner=NAME,
        tally=tally,
        results=merged(results, failed),
        broken=tuple(broken),
    )


def find(words: Sequence[str]) -> int | None:
    return after(words, r"jest(?:\.js)?")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    files = list(dict.fromkeys(test.file for test in tests))
    if ordered and (len(files) > 1 or not keeps_order(tests, report)):
        return None
    pattern = any_of(" ".join(test.names) for test in tests)
    naming = [] if report.folder is not None else _naming(arguments)
    shuffles = [word for word in arguments if ordered and word.text == "--randomize"]
    return ArgumentEdit(
        drop=[
            *operands(arguments, _FLAGS),
            *option(arguments, "-t", "--testNamePattern"),
            *shuffles,
        ],
        # Jest takes paths for patterns, and a dot matches itself.
        last=[*naming, "-t", pattern, *(re.sub(r"[^\w/-]", ".", file) for file in files)],
    )


def _naming(arguments: Sequence[Word]) -> list[str]:
    """Under a coding agent, Jest names passing tests only if told to use its default reporter."""
    return [*([] if option(arguments, "--reporters") else ["--reporters=default"]), "--verbose"]


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=attach,
    collect=collector(NAME),
    name_all=lambda arguments: ArgumentEdit(last=_naming(arguments)),
    names_by_file=True,
)
