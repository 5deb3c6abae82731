"""Jobs that failed only because another did: gates, and those that miss its artifact. Pure."""

import re
from collections.abc import Mapping

from redproof.model.sweep import Reading, SeenJob, SeenRun

# For a job whose workflow file is not at hand.
_MISSES_INPUT = re.compile(
    r"artifact not found|unable to (?:download|find an?y?) artifact|missing_dependency_failure"
    r"|could not retrieve the needed artifacts",
    re.IGNORECASE,
)
_READS_RESULTS = re.compile(
    r"(?:required|needed|dependent|upstream|previous|one or more|some) (?:\w+ ){0,3}jobs?\b"
    r"|alls-green|\bneeds\.[\w*-]+\.result|\"result\": *\"(?:failure|cancelled)\"",
    re.IGNORECASE,
)
_GATE = re.compile(
    r"all[-_ ](?:green|checks|jobs|done|good|passed)\b.*|required[-_ ]checks.*|"
    r"(?:(?:ci|tests?|build|checks?)[-_ ])?(?:ok|gate|success|passed|status|results?|conclusion)",
    re.IGNORECASE,
)
_OWN_KINDS = ("test", "lint", "type", "format")

Readings = Mapping[str, Reading]


def leaders(run: SeenRun, job: SeenJob, readings: Readings) -> list[SeenJob]:
    """The failed jobs, or else the cancelled ones, that made this one fail. Mostly none."""
    direct = _upstream(run, job, readings)
    first = [each for each in direct if not _upstream(run, each, readings)] or direct
    return [each for each in first if each.result == "failed"] or first


def _upstream(run: SeenRun, job: SeenJob, readings: Readings) -> list[SeenJob]:
    if not (rank := _rank(job, readings)):
        return []
    beside = {each.name: each for each in run.jobs if each.attempt <= job.attempt}.values()
    lost = [each for each in beside if each.result == "failed" or each.ending == "cancelled"]
    if job.needs is not None:
        return [each for each in lost if each.name in job.needs]
    return [each for each in lost if _rank(each, readings) < rank]


def _rank(job: SeenJob, readings: Readings) -> int:
    """0: its failure is its own. 1: it may be that of a job before it. 2: of any other job."""
    reading = readings.get(job.signature or "")
    if job.result != "failed" or job.infrastructure or job.ending:
        return 0
    if reading is None:
        return int(bool(_MISSES_INPUT.search(job.reason)))
    if reading.transient or any(each.tool and each.kind in _OWN_KINDS for each in reading.failures):
        return 0
    if job.needs is not None:
        return 2 if job.needs else 0
    if _MISSES_INPUT.search(f"{job.reason} {reading.summary}"):
        return 1
    said = "\n".join((*reading.excerpt, *reading.script))
    is_gate = _GATE.fullmatch(job.name) or _READS_RESULTS.search(said)
    return 2 if is_gate and not any(each.tool for each in reading.failures) else 0
