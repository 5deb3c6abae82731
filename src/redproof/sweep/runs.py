"""Which runs a watch remembers, and how a forge's list is merged into them. No effects."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import takewhile
from typing import Literal

from msgspec.structs import replace

from redproof.forge.base import FAILED, Job, JUnitFile, Run
from redproof.model.moment import parse_time, timestamp
from redproof.model.sweep import SeenJob, SeenRun, Watch
from redproof.sweep.history import Sighting, is_ignored, workflows
from redproof.sweep.readings import MAX_STEPS, storable

DEPTH = 50  # runs that every beat lists, for reruns and late arrivals
MAX_RUNS = 100  # remembered for each workflow
FIRST_LOOK = timedelta(days=8)  # far enough back to meet a weekly workflow
MAX_OLD = 10  # runs of each workflow that the first look examines
ABANDONED = timedelta(days=35)  # a workflow that no longer runs will never go green


def wants_more(watch: Watch, resting: bool, listed: list[Run]) -> bool:
    """Whether to read another page."""
    if not watch.cursor:
        began = [run.created or run.started for run in listed[:1] + listed[-1:]]
        is_far_back = len(began) == 2 and began[0] and began[1] and began[0] - began[1] > FIRST_LOOK
        return not is_far_back or sum(not run.own for run in listed) < DEPTH
    reached = listed[-1].id <= watch.cursor if listed else resting
    return not reached or (not resting and len(listed) < DEPTH)


def take_in(watch: Watch, listed: list[Run]) -> bool:
    """Whether any of `listed`, which is newest first, is news."""
    first_look, news = not watch.cursor, False
    # A cancelled run may hide a failed job. Of those before the first look, the last is enough.
    last = {run.workflow_id: run for run in reversed(listed) if run.conclusion != "skipped"}
    for run in listed:
        known, seen = watch.runs.get(run.id), _seen(run)
        if run.own or is_ignored(watch.ignore, seen.workflow):
            continue
        stands = seen.cancelled and (not first_look or last[run.workflow_id] is run)
        tells = seen.result != "neither" or run.attempt > 1 or stands or seen.blocked
        if known is None and run.id >= watch.floor and tells:
            watch.runs[run.id] = replace(seen, old=first_look)
        elif known and _is_a_rerun(known, seen) and run.conclusion != "pending":
            kept = {"jobs": known.jobs, "recovered": known.recovered, "wanted": not seen.blocked}
            watch.runs[run.id] = replace(seen, **kept)
        else:
            if known and not known.path:  # it was stored without one
                watch.runs[run.id] = replace(known, path=seen.path)
            continue
        news = True
    if first_look:
        _spare_the_past(watch)
        watch.floor = listed[-1].id if len(listed) >= DEPTH else 0
    # Not at every tick, whose own run is always new: that would be a push every ten minutes.
    if news or first_look or sum(run.id > watch.cursor for run in listed) > DEPTH // 2:
        awaited = [run.id for run in listed[: DEPTH // 2] if run.conclusion == "pending"]
        watch.cursor = min(awaited, default=listed[0].id if listed else watch.cursor or 1)
    return news


def with_jobs(run: SeenRun, listed: Sequence[Job]) -> SeenRun:
    """What was read of earlier attempts is kept: some forges overwrite a job when it is rerun."""
    jobs = {(job.id, job.attempt): job for job in run.jobs}
    for job in listed:
        if job.failed and _excused(run, job, listed):
            job = dataclasses.replace(job, allowed_to_fail=True)
        seen = _seen_job(job)
        earlier = [known for known in run.jobs if known.id == job.id]
        if earlier and earlier[-1].result != seen.result and earlier[-1].attempt >= job.attempt:
            seen = replace(seen, attempt=earlier[-1].attempt + (earlier[-1].result != "neither"))
            jobs[seen.id, seen.attempt] = seen
        elif not earlier or earlier[-1].attempt < job.attempt:
            jobs[seen.id, seen.attempt] = seen
    ordered = sorted(jobs.values(), key=lambda job: (job.attempt, job.id))
    return replace(run, jobs=tuple(ordered), looked_up=True, problem="", tries=0)


def wants_log(sighting: Sighting) -> bool:
    """Of a failure that was over before the first look, only a flake's error is worth knowing."""
    if (sighting.reading and not sighting.job.problem) or sighting.job.ending == "unpaid":
        return False
    is_over = sighting.run.old and sighting.cured_by and not sighting.passed_later
    # And the last error of each job, to tell whether the pass after it ran that check.
    return not is_over or not any(turn.failed for turn in sighting.after)


def reports_by_job(
    run: SeenRun, files: Sequence[JUnitFile], watch: Watch
) -> Iterator[tuple[SeenJob, list[JUnitFile]]]:
    """The failed jobs whose logs name no error of a known tool, each with its JUnit files.

    Artifacts belong to a run, so a file counts only where its job and attempt are beyond doubt.
    """
    if any(job.attempt > 1 for job in run.jobs):
        return
    failed = [job for job in run.jobs if job.result == "failed"]
    for job in failed:
        reading = watch.readings.get(job.signature or "")
        if reading and (reading.transient or any(each.tool for each in reading.failures)):
            continue
        yield job, [f for f in files if len(failed) == 1 or _owners(f, run.jobs) == [job]]


def merge(into: Watch, base: dict[int, SeenRun], seen: Watch) -> None:
    """Add what a look found, starting from `base`, to a watch that others may have added to."""
    for run in seen.runs.values():
        theirs = into.runs.get(run.id)
        if run == base.get(run.id):
            continue
        if theirs is None or theirs == base.get(run.id) or _knowledge(run) > _knowledge(theirs):
            into.runs[run.id] = run
    into.readings = seen.readings | into.readings
    into.cursor, into.floor = seen.cursor, max(into.floor, seen.floor)
    forget(into)


def forget(watch: Watch) -> None:
    began = [time for run in watch.runs.values() if (time := parse_time(run.started))]
    kept = []
    for history in workflows(watch).values():
        last = parse_time(history[-1].started)
        kept += [] if last and max(began) - last > ABANDONED else history[-MAX_RUNS:]
    dropped = watch.runs.keys() - {run.id for run in kept}
    # Or the next list would bring them back as news.
    watched = [i for i in dropped if not is_ignored(watch.ignore, watch.runs[i].workflow)]
    watch.floor = max([watch.floor, *(i + 1 for i in watched)])
    watch.runs = {run.id: run for run in sorted(kept, key=lambda run: run.id)}
    used = {job.signature for run in kept for job in run.jobs}
    watch.reruns = {run: said for run, said in watch.reruns.items() if run in watch.runs}
    watch.readings = {name: each for name, each in watch.readings.items() if name in used}


def _spare_the_past(watch: Watch) -> None:
    for history in workflows(watch).values():
        passed = {run.commit for run in history if run.result == "passed"}
        room, greens_since = MAX_OLD, 0
        spell = list(takewhile(lambda run: run.result != "passed", reversed(history)))
        first_red = next((run for run in reversed(spell) if run.result == "failed"), None)
        for run in reversed(history):
            telling = greens_since < 2 or run.attempt > 1 or run.commit in passed
            wanted = (run.wanted and telling and room > 0) or run is first_red
            watch.runs[run.id] = replace(run, wanted=wanted)
            room -= watch.runs[run.id].wanted
            greens_since += run.result == "passed"


def _is_a_rerun(known: SeenRun, seen: SeenRun) -> bool:
    """A stale cache may list an attempt that is older than the one we know."""
    return seen.attempt >= known.attempt and (seen.key, seen.result) != (known.key, known.result)


def _seen(run: Run) -> SeenRun:
    return SeenRun(
        id=run.id,
        key=run.key,
        commit=run.commit,
        result=_result(run.failed, run.conclusion),
        attempt=run.attempt,
        workflow=storable(run.workflow),
        workflow_id=storable(run.workflow_id),
        path=storable(run.path),
        event=storable(run.event, 50),
        url=run.url,
        title=storable(run.title, 100),
        started=timestamp(run.started) if run.started else "",
        created=timestamp(run.created) if run.created and run.attempt > 1 else "",
        cancelled=run.conclusion == "cancelled",
        blocked=run.conclusion == "blocked",
        wanted=run.failed or run.attempt > 1,
    )


def _excused(run: SeenRun, job: Job, listed: Sequence[Job]) -> bool:
    """A job whose last attempt failed in a run that passed was allowed to fail."""
    last = max((each for each in listed if each.name == job.name), key=lambda each: each.attempt)
    return run.result == "passed" and last.failed and last.attempt >= run.attempt


def _seen_job(job: Job) -> SeenJob:
    result = _result(job.failed, job.conclusion)
    seen = SeenJob(id=job.id, name=storable(job.name), result=result, attempt=job.attempt)
    if job.conclusion == "cancelled":
        return replace(seen, ending="cancelled")
    if result == "neither":
        return replace(seen, tolerated=job.conclusion in FAILED or None)
    seen = replace(seen, skipped=tuple(map(storable, job.skipped_steps[:MAX_STEPS])))
    if result == "passed":
        return seen
    return replace(
        seen,
        url=job.url,
        step=storable(job.failed_step),
        passed=tuple(map(storable, job.passed_steps[:MAX_STEPS])),
        reason=storable(job.reason, 300),
        infrastructure=job.infrastructure,
        ending="unpaid" if job.unpaid else "time-limit" if job.conclusion == "timed_out" else "",
        tolerated=job.allowed_to_fail,
    )


def _result(failed: bool, conclusion: str) -> Literal["passed", "failed", "neither"]:
    return "failed" if failed else "passed" if conclusion == "success" else "neither"


def _owners(file: JUnitFile, jobs: Sequence[SeenJob]) -> list[SeenJob]:
    """The jobs whose names share the most words with the artifact's."""

    def shared(job: SeenJob) -> int:
        return len(_words(job.name) & _words(file.artifact))

    most = max(map(shared, jobs))
    return [job for job in jobs if most and shared(job) == most]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9.]+", name.lower()))


def _knowledge(run: SeenRun) -> tuple[int, int, bool, int]:
    read = sum(bool(job.signature and not job.problem) for job in run.jobs)
    return run.attempt, len(run.jobs), run.looked_up, read
