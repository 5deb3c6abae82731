"""Reports in which a test runner lists its cases: JUnit, TRX, NUnit, CTRF and runners' JSON."""

from functools import cache

from redproof.ecosystems.table import parts
from redproof.triage.reports import ctrf, junit
from redproof.triage.reports.cases import ReportFile
from redproof.triage.reports.source import ReportReader, Source


def read_report(source: Source) -> ReportFile | None:
    """None if no reader knows the format."""
    return next(filter(None, (read(source) for read in _readers())), None)


@cache
def _readers() -> tuple[ReportReader, ...]:
    return (junit.read, *parts("reports"), ctrf.read)
