"""Results that Maven and Gradle put in files. Passing quietly, they print nothing of a test."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from redproof.ecosystems.runner import Report, Status, Tally
from redproof.ecosystems.site import Site
from redproof.errors import BadInput

_BEST_FIRST: tuple[Status, ...] = ("passed", "skipped", "failed")


def _report_files(site: Site, build_file: str, pattern: str) -> list[Path]:
    """The files that match `pattern` beside each build file."""
    module = re.compile(rf"(^|.*/){build_file}")
    names = ("pom.xml", ".gradle", ".gradle.kts")
    if not site.has(*names):
        return []
    found = (module.fullmatch(path) for path in site.files if path.endswith(names))
    folders = sorted({site.root / match[1] for match in found if match})
    return [file for folder in folders for file in folder.glob(pattern) if site.holds(file)]


def with_filed(
    runner: str, site: Site, read: Report | None, build_file: str, pattern: str
) -> list[Report] | None:
    """The account in the output, with the results in this run's files by `package.Class.method`."""
    files = filter(site.is_fresh, _report_files(site, build_file, pattern))
    results = [result for file in files for result in _results(file)]
    if not results:
        return None
    # Gradle names the rows of different methods alike, and a pass must not hide a failure.
    filed: dict[str, Status] = {}
    for name, status in results:
        filed[name] = max(status, filed.get(name, status), key=_BEST_FIRST.index)
    read = read or Report(runner=runner, tally=Tally.of(status for _, status in results))
    return [replace(read, filed=filed)]


def _results(file: Path) -> list[tuple[str, Status]]:
    """What a report that was cut short lacks does not count as passed."""
    from redproof.triage.reports import junit  # late: most runs have no such file
    from redproof.triage.reports.source import Source
    from redproof.triage.unpack import Unpacker

    with suppress(OSError, BadInput), file.open("rb") as stream:
        for member in Unpacker(file.name).members(stream):
            if report := junit.read(Source(member, file.name, every_case=True)):
                return [(".".join(case.names), case.status) for case in report.cases]
    return []
