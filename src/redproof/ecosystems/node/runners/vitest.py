"""Vitest."""

import re
from collections.abc import Mapping, Sequence

from redproof.ecosystems.events import sessions, with_broken
from redproof.ecosystems.node import runners
from redproof.ecosystems.runner import (
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    counted,
    keeps_order,
    literal,
    merged,
)
from redproof.ecosystems.site import Site
from redproof.shell.edits import ArgumentEdit, operands, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "vitest"

_SUMMARY = re.compile(r"^ +Tests {2}(.*\(\d+\)|no tests)$", re.MULTILINE)
_STARTED = re.compile(r"^ RUN {2}v\d", re.MULTILINE)
_PATH = r"(?:\|[^|]+\| +)?([^>\n]+?\.[cm]?[jt]sx?)"
_FILE = re.compile(rf" [✓❯↓] {_PATH} \(\d+ tests?\b.*")
_TEST = re.compile(rf"(?: ([✓×↓]) {_PATH} > | {{3}}([✓×↓]) )(.*?)(?: +\d+ms)?(?: \(retry x\d+\))?")
_FAILED = re.compile(rf" FAIL +{_PATH}(?: > (.*)| \[ .* \])")
_MARKS: dict[str, Status] = {"✓": "passed", "×": "failed", "↓": "skipped"}
_FLAGS = r"--(?:run|globals|silent|coverage|no-[\w-]+|passWithNoTests)"


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines and not _STARTED.search(text):
        return None
    results: list[Result] = []
    failed: list[Result] = []
    broken: list[str] = []
    file, in_suites = "", False
    for line in text.splitlines():
        if header := _FILE.fullmatch(line):
            file = header[1]
        elif test := _TEST.fullmatch(line):
            status = _MARKS[test[1] or test[3]]
            results.append(Result(tuple(test[4].split(" > ")), status, test[2] or file))
        elif "⎯ Failed " in line:
            in_suites = "Failed Suites" in line
        elif error := _FAILED.fullmatch(line):
            result = Result(tuple(error[2].split(" > ")) if error[2] else (), "failed", error[1])
            if in_suites or not error[2]:
                broken.append(result.id)
            else:
                failed.append(result)
    tally = Tally(
        counted(lines, "passed"), counted(lines, "failed"), counted(lines, "skipped", "todo")
    )
    return Report(
        runner=NAME,
        tally=tally if lines else None,
        results=merged(results, failed),
        broken=tuple(broken),
    )


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    """Ours takes the place of the reporters in its settings, so a run in place goes without."""
    preload = runners.attach(site, env)
    return {**preload, "REDPROOF_VITEST": "1"} if preload and not site.in_place else {}


def collect(site: Site, read: Report | None) -> list[Report] | None:
    return with_broken(sessions(NAME, site), read)


def find(words: Sequence[str]) -> int | None:
    at = after(words, r"vitest(?:\.mjs)?")
    return at + 1 if at is not None and "run" in words[at : at + 1] else at


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    files = list(dict.fromkeys(test.file for test in tests))
    if ordered and (len(files) > 1 or not keeps_order(tests, report)):
        return None
    # Version 5 joins a name's parts with an angle. Some others start it with a space.
    names = dict.fromkeys(" (> )?".join(map(literal, test.names)) for test in tests)
    pattern = f"^ ?({'|'.join(names)})$"
    shuffles = [word for word in arguments if ordered and word.text.startswith("--sequence.shuf")]
    replaced = option(arguments, "-t", "--testNamePattern", "--reporter")
    return ArgumentEdit(
        drop=[*operands(arguments, _FLAGS), *replaced, *shuffles],
        last=["--reporter=verbose", "-t", pattern, *files],
    )


def why_partial(call: FailedCall) -> str | None:
    """When it bails, it counts the tests that are left as skipped."""
    if re.search(r"^ +Errors {2}\d+ error", call.output, re.MULTILINE):
        return "it caught an error outside a test"
    return STOPS if call.is_told(r"\bbail\b", files=r"vite(st)?[\w.-]*\.[cm]?[jt]s") else None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=attach,
    collect=collect,
    name_all=lambda arguments: ArgumentEdit(last=["--reporter=verbose"]),
    why_partial=why_partial,
    names_by_file=True,
)
