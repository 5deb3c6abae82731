"""What is kept of a job's log: its errors, and the packages that it installed."""

import io
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.diagnose.causes.dependency.versions import drifts
from redproof.ecosystems.packages import Versions, versions_in
from redproof.errors import BadInput
from redproof.forge.base import JUnitFile, Log, matrix_of
from redproof.model.quarantine import Retried
from redproof.model.sweep import Reading, SeenJob, SeenRun
from redproof.model.triage import Failure, Triage
from redproof.quarantine import evidence
from redproof.redact import redact
from redproof.replay.step_script import as_loop
from redproof.sweep.passes import tally_of
from redproof.text import decode, one_line, printable
from redproof.triage.clean import clean
from redproof.triage.last_words import SILENT
from redproof.triage.logged_steps import JobLog
from redproof.triage.signature import sign
from redproof.triage.sources import recovered_tests, triage_stream

MAX_FAILURES, MAX_DRIFTS, MAX_EXCERPT = 20, 30, 15
MAX_STEPS = 30  # of one job
_INSTALL_BYTES = 4 << 20  # packages are installed early


def storable(text: str, limit: int = 200) -> str:
    """A forge's text, fit to store."""
    return one_line(printable(redact(text[:5000])), limit)


def read(data: bytes, settings: TriageSettings) -> tuple[str, Reading]:
    """The log's signature and reading. Raises BadInput if it is no log."""
    found = triage_stream(io.BytesIO(data), "The log", settings=settings)
    return found.signature, _reading([found])


def of_job(
    run: SeenRun, job: SeenJob, log: Log, settings: TriageSettings
) -> tuple[SeenJob, Reading]:
    """A failed job, with what its log adds. Raises BadInput if that is no log."""
    signature, reading = read(log.data, settings)
    steps = JobLog.read(log.data)
    reading = replace(reading, complete=reading.complete and not log.cut)
    if job.ending == "time-limit" and not any(each.tool for each in reading.failures):
        signature = sign("time-limit", run.workflow_id, matrix_of(job.name))
        summary = "The job reached its time limit"
        reading = Reading(kind="other", summary=summary, vague=True, excerpt=reading.excerpt)
    # Of several, an earlier one may be allowed to fail, and a later one may only report.
    tested = (step for step in reversed(steps.failed) if (t := tally_of(step.output)) and t[1])
    failed = next(tested, steps.failed[-1] if steps.failed else None)
    job = replace(
        job,
        signature=signature,
        script=failed.digest if failed else "",
        passed=tuple(dict.fromkeys((*job.passed, *steps.got_past[-MAX_STEPS:]))),
        tally=tally_of(failed.output if failed else steps.lines),
        retried=retried(log.data) or None,
    )
    return job, reading if reading.command or not failed else _with_script(reading, failed.script)


def _with_script(reading: Reading, script: list[str]) -> Reading:
    if command := as_loop(script):
        return replace(reading, command=command)
    kept = tuple(printable(line)[:300] for line in redact("\n".join(script)).splitlines())
    return replace(reading, script=kept[:MAX_EXCERPT])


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


def retried(log: bytes) -> tuple[Retried, ...]:
    """What `redproof run` recorded in it."""
    return tuple(
        Retried(
            test=storable(each.test, 1000),
            errors=tuple(replace(error, message=storable(error.message)) for error in each.errors),
            failures=each.failures,
            passed=each.passed,
        )
        for each in evidence.in_log(log)
    )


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
        vague=all(not each.tool and SILENT.match(each.message) for each in failures),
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
