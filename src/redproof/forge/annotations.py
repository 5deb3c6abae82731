"""Why GitHub ended a job. Only an annotation tells of a time limit, a lost runner or a bill."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from redproof.forge.base import Job, matrix_of

MAX_ASKED = 20  # for one run
_SHORTEST_LIMIT = 60  # seconds

_TIME_LIMIT = re.compile(r"exceeded the maximum execution time")
_UNPAID = re.compile(r"not started because.*(?:spending limit|billing|payments?|budget)", re.I)
_RUNNER = re.compile(
    r"lost communication with the server|not acquired by Runner|received a shutdown signal"
    r"|while awaiting a runner|GitHub Actions has encountered an internal error"
)


def explained(jobs: Sequence[Job], messages_of: Callable[[Job], list[str]]) -> list[Job]:
    """Each question is a request, so a matrix's cells are asked about while it pays."""
    found = {job.id: job for job in jobs}
    silent = [job for job in jobs if job.check_run and _is_unexplained(job)]
    in_vain: set[tuple[int, str, str]] = set()
    unpaid: dict[int, str] = {}  # by attempt: a bill stops every job alike
    asked = 0
    for job in sorted(silent, key=lambda job: (-job.attempt, -(job.seconds or 0))):
        group = job.attempt, matrix_of(job.name), job.conclusion
        if job.attempt in unpaid and job.failed and not job.passed_steps:
            found[job.id] = _explained(job, [unpaid[job.attempt]])
        elif group not in in_vain and asked < MAX_ASKED:
            asked += 1
            found[job.id] = told = _explained(job, messages_of(job))
            if told.unpaid:
                unpaid[job.attempt] = told.reason
            elif told == job:
                in_vain.add(group)
    return list(found.values())


def _is_unexplained(job: Job) -> bool:
    if job.conclusion == "cancelled":
        return job.seconds is None or job.seconds >= _SHORTEST_LIMIT
    return job.failed and not job.failed_step


def _explained(job: Job, messages: list[str]) -> Job:
    for message in messages:
        if _UNPAID.search(message):
            return replace(
                job, conclusion="failure", reason=message, infrastructure=True, unpaid=True
            )
        if _RUNNER.search(message):
            return replace(job, conclusion="failure", reason=message, infrastructure=True)
        if _TIME_LIMIT.search(message):
            return replace(job, conclusion="timed_out", reason=message)
    return replace(job, reason=messages[0]) if messages and job.failed else job
