"""Results that Maven and Gradle put in files. Passing quietly, they print nothing of a test."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from redproof.ecosystems.runner import Status

_RECORD = "filed-results.json"
_MODULE = re.compile(r"(^|.*/)(pom\.xml|(build|settings)\.gradle(\.kts)?)")
_REPORTS = ("target/*-reports/TEST-*.xml", "build/test-results/*/TEST-*.xml")
_MARKS: dict[str, Status] = {"failure": "failed", "error": "failed", "skipped": "skipped"}
_BEST_FIRST: tuple[Status, ...] = ("passed", "skipped", "failed")


def keep_results(checkout: Path, files: Iterable[str], folder: Path) -> None:
    """Save them in the run's folder, before the next run cleans the checkout."""
    modules = {found[1] for path in files if (found := _MODULE.fullmatch(path))}
    reports = [r for m in modules for pattern in _REPORTS for r in (checkout / m).glob(pattern)]
    if reports:
        # Gradle names the rows of different methods alike, and a pass must not hide a failure.
        results: dict[str, Status] = {}
        for name, status in (result for report in reports for result in _results(report)):
            results[name] = max(status, results.get(name, status), key=_BEST_FIRST.index)
        (folder / _RECORD).unlink(missing_ok=True)
        (folder / _RECORD).write_text(json.dumps(results))


def filed_results(folder: Path) -> dict[str, Status]:
    """By `package.Class.method`."""
    try:
        return dict(json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _results(report: Path) -> Iterator[tuple[str, Status]]:
    if not report.is_file():
        return
    try:
        for _, element in iterparse(report):
            if element.tag == "testcase":
                marks = (_MARKS[child.tag] for child in element if child.tag in _MARKS)
                yield f"{element.get('classname')}.{element.get('name')}", next(marks, "passed")
                element.clear()
    except (OSError, ParseError):
        return  # the run was cut short; what is missing does not count as passed
