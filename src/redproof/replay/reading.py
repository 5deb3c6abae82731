"""Triage a run by its address, or a file, and give the line that diagnoses it."""

import io
import shlex
from functools import partial

from msgspec.structs import replace

from redproof.config import Settings
from redproof.forge.links import is_address
from redproof.model.triage import Triage
from redproof.redact import redact
from redproof.text import printable
from redproof.triage.reader import Baseline
from redproof.triage.sources import by_importance, combined, triage_file, triage_stream


def triage_source(name: str, settings: Settings, baseline: Baseline | None = None) -> Triage:
    if is_address(name):
        return _of_run(name, settings, baseline)
    return triage_file(name, settings=settings.triage, baseline=baseline)


def for_a_person(found: Triage) -> Triage:
    """With the line for a file too. Its JSON stays the same, whatever the file is called."""
    if found.diagnose or found.source == "-" or found.transient or not found.reproduce:
        return found
    return replace(found, diagnose=_line("--log", found.source))


def _line(*options: str) -> str:
    return printable(redact(shlex.join(["redproof", "diagnose", *options])))


def _of_run(url: str, settings: Settings, baseline: Baseline | None) -> Triage:
    """One answer for all its failed jobs, as for an archive of their logs."""
    from redproof.replay.failed import failed_run  # a file needs no HTTP client

    with failed_run(url, None, settings.sweep) as failed:
        read = partial(triage_stream, settings=settings.triage, baseline=baseline)
        answers = [
            (job.name, read(io.BytesIO(data), f"The log of {job.name}"))
            for job, data in failed.logs()
        ]
    told = by_importance([each for each in answers if each[1].kind != "none"] or answers)
    job = ["--job", told[0][0]] if len(failed.jobs) > 1 else []
    return replace(combined(told), source=redact(url), diagnose=_line("--run", failed.url, *job))
