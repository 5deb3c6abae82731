"""Reports in which a test runner lists its cases: JUnit, TRX, NUnit, CTRF and runners' JSON."""

from functools import cache
from pathlib import Path

from redproof.ecosystems.table import parts
from redproof.errors import BadInput
from redproof.triage.reports import ctrf, junit
from redproof.triage.reports.cases import ReportFile
from redproof.triage.reports.source import ReportReader, Source
from redproof.triage.unpack import Unpacker


def read_cases(path: Path) -> ReportFile:
    """Every case in a report, with its status. Raises OSError, or BadInput if it is no report."""
    with path.open("rb") as file:
        member = next(Unpacker(path.name).members(file), None)
        if member and (report := read_report(Source(member, path.name, every_case=True))):
            return report
    raise BadInput(f"{path.name} is no report of tests.", "Check that it is the right file.")


def read_report(source: Source) -> ReportFile | None:
    """None if no reader knows the format."""
    return next(filter(None, (read(source) for read in _readers())), None)


@cache
def _readers() -> tuple[ReportReader, ...]:
    return (junit.read, *parts("reports"), ctrf.read)
