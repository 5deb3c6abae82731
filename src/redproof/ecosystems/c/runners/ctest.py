"""ctest. To it a test is a program, and only that program's output says what failed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from redproof.ecosystems.c.runners.output import cases, errors
from redproof.ecosystems.runner import (
    CRASHED,
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    any_of,
    keeps_order,
)
from redproof.ecosystems.site import Site
from redproof.shell.edits import ArgumentEdit, option, switch
from redproof.shell.launchers import after
from redproof.shell.steps import steps
from redproof.shell.words import Word

NAME = "ctest"

_FOLDER = re.compile(r"^Test project (.+)$", re.MULTILINE)
_SUMMARY = re.compile(r"^\d+% tests passed|^No tests were found!!!", re.MULTILINE)
_START = re.compile(r" +Start +(\d+): (.+)")
_END = re.compile(r" *(?:\d+/\d+ )?Test +#(\d+): (.+?) \.*(?:\*\*\*| +)?(\w.*?) +[\d.]+ sec")
_LOGGED = re.compile(
    r"^\d+/\d+ Test: ([^\n]+)\n.*?^Output:\n-{20,}\n(.*?)<end of output>$", re.MULTILINE | re.DOTALL
)
_PROGRAM = re.compile(r'^\d+/\d+ Test: (.+)\nCommand: "(?!/(?:usr|bin)/)[^"]*?([\w.+-]+)"', re.M)
# It builds everything, and could be given targets.
_BUILDS_ALL = re.compile(
    r"(?:cmake --build \S+(?: --config \w+)?|(?:g?make|ninja)(?: -C ?\S+)?)"
    r"(?: (?:-j|--parallel)(?: ?\d+| ?\$\(nproc\))?)?"
)


def read(text: str) -> Report | None:
    folder = _FOLDER.search(text) if "Test project " in text else None
    if folder is None:
        return None
    results: dict[tuple[str, str], Result] = {}
    outputs: dict[str, list[str]] = {}
    output: list[str] = []
    for line in text.splitlines():
        if start := _START.fullmatch(line):
            results[start[1], start[2]], output = Result((start[2],), "unfinished"), []
        elif end := _END.fullmatch(line):
            results[end[1], end[2]] = Result((end[2],), _status(end[3]), source=end[3])
            output = outputs[end[2]] = []
        elif _SUMMARY.match(line):
            output = []
        else:
            output.append(line)
    report = Report(
        runner=NAME,
        tally=Tally.of(r.status for r in results.values()) if _SUMMARY.search(text) else None,
        results=tuple(results.values()),
        task=folder[1],
    )
    return _with_outputs(report, {name: "\n".join(lines) for name, lines in outputs.items()})


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    """Its log may be out of our reach, as it is behind a private mount."""
    is_wanted = site.has("CMakeLists.txt") and not site.in_place
    return {"CTEST_OUTPUT_ON_FAILURE": "1"} if is_wanted else {}


def _status(ending: str) -> Status:
    if ending == "Passed":
        return "passed"
    return "skipped" if ending == "Skipped" or "Disabled" in ending else "failed"


def collect(site: Site, read: Report | None) -> list[Report] | None:
    """It logs every program's output, whatever it prints."""
    if read is None:
        return None
    logs = site.root.joinpath(read.task, "Testing/Temporary").glob("LastTest.log*")
    logged = "".join(site.relative(site.read(log)) for log in logs if site.is_fresh(log))
    if not logged:
        return [read]
    programs = dict(_PROGRAM.findall(logged))
    return [replace(_with_outputs(read, dict(_LOGGED.findall(logged))), programs=programs)]


def _with_outputs(read: Report, outputs: Mapping[str, str]) -> Report:
    results = [replace(r, subtests=cases(outputs.get(r.id, ""))) for r in read.results]
    found = [
        error
        for r in results
        if r.status == "failed"
        for error in errors(NAME, r.id, outputs.get(r.id, ""), r.source.removeprefix("Failed"))
    ]
    return replace(read, results=tuple(results), errors=tuple(found))


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered and not keeps_order(tests, report):
        return None
    replaced = option(arguments, "-R", "--tests-regex") + switch(arguments, "--rerun-failed")
    serial = ["-j1"] if ordered else []
    return ArgumentEdit(
        drop=[*replaced, *(switch(arguments, "--schedule-random") if ordered else [])],
        last=[*serial, "-R", any_of(test.id for test in tests)],
    )


def build_less(line: str, tests: Sequence[Result], report: Report) -> str | None:
    """A target is mostly named as its program is. Where it is not, the run will show that."""
    targets = list(dict.fromkeys(report.programs.get(test.id, "") for test in tests))
    builds = [step for step in steps(line) or () if _BUILDS_ALL.fullmatch(step.text)]
    if len(builds) != 1 or not all(targets):
        return None
    added = ["--target", *targets] if builds[0].text.startswith("cmake") else targets
    return f"{line[: builds[0].end]} {' '.join(added)}{line[builds[0].end :]}"


def why_partial(call: FailedCall) -> str | None:
    if any(
        each.source.startswith(("Exception", "Subprocess", "Not Run"))
        for each in call.report.results
        if each.status == "failed"
    ):
        return CRASHED
    stops = call.is_told("--stop-on-failure|stopOnFailure", files=r"CMake(User)?Presets\.json")
    return STOPS if stops else None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=lambda words: after(words, "ctest"),
    attach=attach,
    collect=collect,
    replaces=("ctest", "googletest", "catch2", ""),
    select=select,
    build_less=build_less,
    may_name_only_failures=True,
    why_partial=why_partial,
)
