"""All that judging needs to know of a run, read once."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from redproof.config import TriageSettings
from redproof.ecosystems.runner import Error, Report, Result, Status, Tally
from redproof.ecosystems.site import Site
from redproof.ecosystems.table import runners, wrappers
from redproof.loop.calls import Call, Routed, calls, routes, scripts
from redproof.loop.failures import checks, joined, with_failed_tests
from redproof.loop.recording import collect
from redproof.loop.world import Pace, Phase, Run
from redproof.model.triage import Failure, Kind
from redproof.shell.steps import commands
from redproof.spool import spooled
from redproof.triage.clean import clean, without_escapes
from redproof.triage.reader import read_log

MAX_TEXT_BYTES = 8 << 20

# What a launcher adds to any failure of its command. It tells no two failures apart.
LAUNCHER_LINE = re.compile(
    r"\s*(?:g?make(?:\[\d+\])?: (?:\*\*\* \[|Leaving)|npm (?:ERR!|error|notice)|\[?ELIFECYCLE"
    r"|error Command failed|info Visit|error: [Rr]ecipe .* failed|Node\.js v\d|exit status \d+$)"
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Outcome:
    command: str
    exit_code: int | None  # None: timed out
    phase: Phase = "loop"
    failures: tuple[Failure, ...] = ()
    kind: Kind = "none"
    summary: str = ""
    text: str = spooled()  # not redacted
    reports: tuple[Report, ...] = ()
    errors: tuple[Error, ...] = ()  # of the failures that were recorded
    checks: tuple[tuple[Failure, str], ...] = ()  # see failures.py
    routes: tuple[Routed, ...] = ()
    seconds: Mapping[Phase, float] = field(default_factory=dict)
    pace: Pace = field(default_factory=Pace)
    folder: Path = Path(os.devnull)  # what injected modules wrote
    blind: str | None = None  # why it evidently took the project's code from outside its checkout

    @property
    def duration(self) -> float:
        """Of the command that ended the run."""
        return self.seconds.get(self.phase, 0)

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None

    @cached_property
    def recorded(self) -> dict[Failure, list[Error]]:
        found: dict[Failure, list[Error]] = {}
        for error in self.errors:
            found.setdefault(error.failure, []).append(error)
        return found

    @property
    def results(self) -> list[Result]:
        return [result for report in self.reports for result in report.results]

    @property
    def passed(self) -> frozenset[str]:
        return frozenset(self.having("passed"))

    @property
    def skipped(self) -> frozenset[str]:
        return frozenset(self.having("skipped"))

    @property
    def order(self) -> tuple[str, ...]:
        """The tests that ran, first to last. Empty unless the runner named them all."""
        if any(report.tally and not report.names_passes for report in self.reports):
            return ()
        return self.having("passed", "failed", "unfinished")

    @property
    def tally(self) -> Tally | None:
        tallies = [report.tally for report in self.reports if report.tally]
        return sum(tallies, Tally()) if tallies else None

    @cached_property
    def called(self) -> dict[str, list[Call]]:
        """Where the command, or a package script that it ran, calls each runner."""
        lines = [self.command, *scripts(self.command, self.text)]
        every = [words for line in lines for words in commands(line)]
        return {runner.name: calls(runner, every) for runner in runners()}

    @property
    def last_report(self) -> Report | None:
        """The last word of a runner that was called to run tests, and not merely quoted."""
        ours = [r for r in self.reports if any(c.runs_tests for c in self.called[r.runner])]
        return ours[-1] if ours else None

    def having(self, *statuses: Status) -> tuple[str, ...]:
        return tuple(r.id for r in self.results if r.status in statuses and not r.group)


def read_outcome(run: Run, settings: TriageSettings) -> Outcome:
    """The checkout must still be as the run left it."""
    site = run.site
    text = read_output(run.log, site)
    reports = collect(site, text) if run.phase == "loop" else []
    triage = read_log(io.BytesIO(text.encode()), settings=settings)
    read = [f for f in triage.failures if f.tool or not LAUNCHER_LINE.match(f.message)]
    reports = [with_failed_tests(report, read) for report in reports]
    failures, errors = joined(read, reports, finished=run.exit_code is not None)
    paths = (failure.path for failure in failures if failure.path)
    return Outcome(
        command=run.world.command,
        exit_code=1 if run.pace.cut_short else run.exit_code,
        phase=run.phase,
        failures=tuple(failures),
        kind="test" if errors and triage.kind in ("none", "other") else triage.kind,
        summary=failures[0].message if failures else triage.summary,
        text=text,
        reports=tuple(replace(report, errors=()) for report in reports),
        errors=tuple(errors),
        checks=tuple(checks(failures, site).items()),
        routes=routes(run.world.command, site, text, paths) if reports else (),
        seconds=run.seconds,
        pace=run.pace,
        folder=run.folder,
    )


def has_printed_failure(log: Path, site: Site, expect: str) -> bool:
    """Whether a run that is still going has told all that it will of some failed test."""
    text = read_output(log, site)
    reports = collect(site, text) if expect in text else []
    return any(report.errors or (report.tally and report.tally.failed) for report in reports)


def read_output(log: Path, site: Site) -> str:
    """As the runners printed it, with paths from the root."""
    text = without_escapes(_capped(log).decode(errors="replace"))
    # First, since cleaning keeps only what failed of a stream of events.
    for wrapper in wrappers():
        text = wrapper.plain(text)
    return site.relative(clean(text.encode()).decode(errors="replace"))


def _capped(log: Path) -> bytes:
    with log.open("rb") as file:
        head = file.read(MAX_TEXT_BYTES // 2)
        tail = os.fstat(file.fileno()).st_size - MAX_TEXT_BYTES // 2
        if tail <= len(head):
            return head + file.read(MAX_TEXT_BYTES // 2)
        file.seek(tail)
        return head + b"\n" + file.read(MAX_TEXT_BYTES // 2)
