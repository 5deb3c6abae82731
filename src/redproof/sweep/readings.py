"""What is kept of a job's log: its errors, and the packages that it installed."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.diagnose.causes.dependency.formats import versions_in
from redproof.diagnose.causes.dependency.versions import Versions, drifts
from redproof.errors import BadInput
from redproof.forge.base import JUnitFile
from redproof.model.sweep import Reading
from redproof.model.triage import Failure, Triage
from redproof.redact import redact
from redproof.sweep.step_script import as_loop, failed_script
from redproof.text import decode, one_line, printable
from redproof.triage.clean import clean
from redproof.triage.signature import sign
from redproof.triage.sources import recovered_tests, triage_stream

MAX_FAILURES, MAX_DRIFTS, MAX_EXCERPT = 20, 30, 15
_INSTALL_BYTES = 4 << 20  # packages are installed early
# How triage words a step that failed without any error.
_SILENT = re.compile(r"(?:`.*`|The job) failed (?:after: |and printed nothing)")


def storable(text: str, limit: int = 200) -> str:
    """A forge's text, fit to store."""
    return one_line(printable(redact(text[:5000])), limit)


def read(data: bytes, settings: TriageSettings) -> tuple[str, Reading]:
    """The log's signature and reading. Raises BadInput if it is no log."""
    found = triage_stream(io.BytesIO(data), "The log", settings=settings)
    reading = _reading([found])
    if reading.command:
        return found.signature, reading
    script = failed_script(data)
    if command := as_loop(script):
        return found.signature, replace(reading, command=command)
    kept = tuple(printable(line)[:300] for line in redact("\n".join(script)).splitlines())
    return found.signature, replace(reading, script=kept[:MAX_EXCERPT])


def read_reports(files: Sequence[JUnitFile]) -> tuple[str, Reading] | None:
    """The failures in some JUnit files, if there are any."""
    found = []
    for file in files:
        with suppress(BadInput):
            found.append(triage_stream(io.BytesIO(file.data), file.name))
    if not (failed := [each for each in found if each.failures]):
        return None
    return sign(*sorted({f.signature for each in failed for f in each.failures})), _reading(failed)


def recovered(files: Sequence[JUnitFile]) -> tuple[str, ...]:
    names: list[str] = []
    for file in files:
        with suppress(BadInput):
            names += map(storable, recovered_tests(file.data, file.name))
    return tuple(dict.fromkeys(names))[:MAX_FAILURES]


def packages(log: bytes) -> Versions:
    return versions_in(decode(clean(log[:_INSTALL_BYTES])))


def drift(green: Versions, red: Versions) -> tuple[str, ...]:
    """A warm cache installs less, so a package that only one log names is not a change."""
    changes = drifts(green, {name: versions[-1] for name, versions in red.items()})
    both = [each for each in changes if each.green and each.red]
    return tuple(storable(f"{each.package} {each.green} -> {each.red}") for each in both)[
        :MAX_DRIFTS
    ]


def _reading(found: Sequence[Triage]) -> Reading:
    lead = found[0]
    failures = [failure for each in found for failure in each.failures]
    lines = [one.text[:300] for one in lead.excerpt]
    return Reading(
        kind=lead.kind,
        summary=storable(lead.summary, 300),
        transient=all(each.transient for each in found),
        vague=all(not each.tool and _SILENT.match(each.message) for each in failures),
        failures=tuple(failures[:MAX_FAILURES]),
        complete=len(failures) <= MAX_FAILURES and not any(each.cut_off for each in found),
        excerpt=tuple(_around_error(lines, failures[:1])),
        command=lead.reproduce,
    )


def _around_error(lines: list[str], lead: Sequence[Failure]) -> list[str]:
    """Of a long excerpt, the part that holds the first error, or else its end."""
    signs = [text for each in lead for text in (each.message[:30], each.path, each.test) if text]
    places = (at for text in signs for at, line in enumerate(lines) if text in line)
    start = min(next(places, len(lines)) - MAX_EXCERPT // 3, len(lines) - MAX_EXCERPT)
    return lines[max(start, 0) :][:MAX_EXCERPT]
