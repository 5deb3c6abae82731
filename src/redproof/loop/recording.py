"""Have the runners record each test, and gather their accounts afterwards."""

from collections.abc import Mapping
from dataclasses import replace

from redproof.ecosystems.events import RECORDING
from redproof.ecosystems.runner import Report, Runner, Tally
from redproof.ecosystems.site import STARTED, Site
from redproof.ecosystems.table import runners
from redproof.loop.injection import MARKER

_LONGEST_LINE = 1000
_MAX_QUOTED = 50


def attach(site: Site, env: Mapping[str, str]) -> dict[str, str]:
    """The variables for a run that is about to start."""
    attached = {**env, MARKER: str(site.folder), RECORDING: ""}
    for runner in runners():
        attached |= runner.attach(site, attached)
    (site.folder / STARTED).touch()
    return attached


def collect(site: Site, output: str) -> list[Report]:
    """What each runner recorded or, failing that, printed."""
    text = _shortened(output)
    read = {runner: runner.read(text) for runner in runners()}
    recorded = {runner: runner.collect(site, read[runner]) for runner in runners()}
    reports = [report for each in recorded.values() for report in each or ()]
    # Tests print other runners' output, and a failed test's is shown.
    errors = [error for report in reports for error in report.errors][:_MAX_QUOTED]
    quoted = _shortened("\n".join(error.printed for error in errors))
    reports += [
        report
        for runner, report in read.items()
        if report and recorded[runner] is None and not runner.read(quoted)
    ]
    # A runner that is merely loaded, as Minitest is for its assertions, reports an empty run.
    active = {r.runner for r in reports if r.tally != Tally() or r.broken}
    return [_from_root(report) for report in reports if report.runner in active or not active]


def runner_of(report: Report) -> Runner:
    return next(runner for runner in runners() if runner.name == report.runner)


def _from_root(report: Report) -> Report:
    return replace(report, folder="") if report.folder == "." else report


def _shortened(text: str) -> str:
    lines = text.split("\n")
    if max(map(len, lines)) <= _LONGEST_LINE:
        return text
    return "\n".join(line[:_LONGEST_LINE] for line in lines)
