"""All that judging needs to know of a run, read once."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from redproof.config import TriageSettings
from redproof.ecosystems.jvm.runners.filed import filed_results
from redproof.ecosystems.runner import Report, Result, Status, Tally, spelling
from redproof.ecosystems.table import runners
from redproof.loop.calls import Call, calls, scripts
from redproof.loop.recording import Error, read_sessions
from redproof.loop.world import Phase, Run
from redproof.model.triage import Failure, Kind
from redproof.shell.steps import commands
from redproof.triage.clean import clean
from redproof.triage.reader import read_log

MAX_TEXT_BYTES = 8 << 20
_LONG_LINE = re.compile(r"^(.{1000}).+", re.MULTILINE)

# What a launcher adds to any failure of its command. It tells no two failures apart.
LAUNCHER_LINE = re.compile(
    r"\s*(?:g?make(?:\[\d+\])?: (?:\*\*\* \[|Leaving)|npm (?:ERR!|error|notice)|\[?ELIFECYCLE"
    r"|error Command failed|info Visit|error: [Rr]ecipe .* failed|Node\.js v\d|exit status \d+$)"
)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    command: str
    exit_code: int | None  # None: timed out
    phase: Phase = "loop"
    failures: tuple[Failure, ...] = ()
    kind: Kind = "none"
    summary: str = ""
    text: str = field(default="", repr=False)  # not redacted
    reports: tuple[Report, ...] = field(default=(), repr=False)
    errors: tuple[Error, ...] = field(default=(), repr=False)  # of the failures that we recorded
    filed: Mapping[str, Status] = field(default_factory=dict, repr=False, compare=False)
    seconds: Mapping[Phase, float] = field(default_factory=dict, compare=False)
    folder: Path = field(default=Path(os.devnull), compare=False)  # what injected modules wrote
    blind: str | None = None  # why it evidently took the project's code from outside its checkout

    @property
    def duration(self) -> float:
        """Of the command that ended the run."""
        return self.seconds.get(self.phase, 0)

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None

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
        return {runner.NAME: calls(runner, every) for runner in runners()}

    @property
    def last_report(self) -> Report | None:
        """The last word of a runner that was called to run tests, and not merely quoted."""
        ours = [r for r in self.reports if any(c.runs_tests for c in self.called[r.runner])]
        return ours[-1] if ours else None

    def having(self, *statuses: Status) -> tuple[str, ...]:
        return tuple(r.id for r in self.results if r.status in statuses and not r.group)


def read_outcome(run: Run, settings: TriageSettings) -> Outcome:
    roots = [re.escape(str(run.checkout))] if run.checkout != run.tree else []
    if run.tree:  # a control must read as a checkout does, where borrowed packages keep their path
        roots.append(rf"(?<![\w.-]){re.escape(str(run.tree))}(?!\S*/site-packages)")
    inside = re.compile(rf"(?:file://)?(?:{'|'.join(roots)})(?:(/)|(?![\w-]))")

    def relative(text: str) -> str:
        return inside.sub(lambda match: "" if match[1] else ".", text)

    text = relative(clean(_capped(run.log)).decode(errors="replace"))
    triage = read_log(io.BytesIO(text.encode()), settings=settings)
    reports, errors = read_sessions(run.folder, relative) if run.phase == "loop" else ([], [])
    short = _LONG_LINE.sub(r"\1", text)
    # Tests print other runners' output, and a failed test's is shown.
    quoted = [_LONG_LINE.sub(r"\1", error.printed) for error in errors[:50]]
    failures = [f for f in triage.failures if f.tool or not LAUNCHER_LINE.match(f.message)]
    if errors:
        failures = _with_recorded(failures, errors)
    reports += [
        report
        for runner in runners()
        if not any(each.runner == runner.NAME for each in reports)
        and (report := runner.read(short))
        and not any(runner.read(printed) for printed in quoted)
    ]
    if any(report.runner == "rspec" for report in reports):
        # Specs that merely load Minitest, as for its assertions, make it report an empty run.
        reports = [r for r in reports if r.runner != "minitest" or r.tally != Tally()]
    failures = [_as_reported(failure, reports) for failure in failures]
    return Outcome(
        command=run.world.command,
        exit_code=run.exit_code,
        phase=run.phase,
        failures=tuple(failures),
        kind="test" if errors and triage.kind in ("none", "other") else triage.kind,
        summary=failures[0].message if failures else triage.summary,
        text=text,
        reports=tuple(reports),
        errors=tuple(errors),
        filed=filed_results(run.folder),
        seconds=run.seconds,
        folder=run.folder,
    )


def _capped(log: Path) -> bytes:
    with log.open("rb") as file:
        head = file.read(MAX_TEXT_BYTES // 2)
        tail = os.fstat(file.fileno()).st_size - MAX_TEXT_BYTES // 2
        if tail <= len(head):
            return head + file.read(MAX_TEXT_BYTES // 2)
        file.seek(tail)
        return head + b"\n" + file.read(MAX_TEXT_BYTES // 2)


def _with_recorded(failures: list[Failure], errors: list[Error]) -> list[Failure]:
    """Put pytest's own account in place of what was read from its output."""

    def replaced(failure: Failure) -> bool:
        return failure.tool in ("pytest", "python", "") or any(
            failure.message in error.printed for error in errors
        )

    first = next((at for at, failure in enumerate(failures) if replaced(failure)), len(failures))
    later = [failure for failure in failures[first:] if not replaced(failure)]
    return [*failures[:first], *(error.failure for error in errors), *later]


def _as_reported(failure: Failure, reports: list[Report]) -> Failure:
    """Spell a test as `order` does. A file or hook that broke is no test: it will never pass."""
    name = failure.test
    if name is None:
        return failure
    named = {r.id for report in reports for r in report.called(name) if r.status == "failed"}
    if named:
        return msgspec.structs.replace(failure, test=named.pop() if len(named) == 1 else name)
    broken = [each for report in reports for each in report.broken]
    if name in broken or any(spelling(each).endswith(spelling(name)) for each in broken):
        return msgspec.structs.replace(failure, test=None, path=failure.path or name)
    return failure
