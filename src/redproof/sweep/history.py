"""Each failed job among the remembered runs, and what its job did before and after. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from itertools import islice
from typing import Literal, NamedTuple

from msgspec.structs import replace

from redproof.forge.base import EXTERNAL
from redproof.model.moment import parse_time
from redproof.model.sweep import Check, Reading, SeenJob, SeenRun, Watch
from redproof.sweep.fallout import leaders

WHOLE_RUN = 0  # the id of the job that stands for a failed run with no known failed job
# After longer, a new release or the date explains a first failure as well as chance does.
SAME_WORLD = timedelta(hours=2)
MAX_SILENT = 30  # attempts with no verdict that are passed over in search of the last green one
# Any other event comes with inputs or a payload, so two runs of one commit may do different work.
_BY_A_PUSH = ("", "push")
_BY_HAND = ("workflow_dispatch", "web")

# What an attempt that did not fail did about the check. Only `ran` is green.
Outcome = Check | Literal["left-out", "not-run", "unlisted"]


class JobAttempt(NamedTuple):
    """One attempt at one job."""

    run: SeenRun
    attempt: int
    failed: tuple[SeenJob, ...] = ()  # shards may share a name, and one that fails is enough
    outcome: Outcome = "ran"
    passing: tuple[SeenJob, ...] = ()  # the jobs in which the check seems to have passed

    @property
    def passed(self) -> bool:
        return not self.failed and self.outcome == "ran"


@dataclass(frozen=True)
class Sighting:
    run: SeenRun
    job: SeenJob
    reading: Reading | None
    before: list[JobAttempt]  # of the same job, oldest first
    after: list[JobAttempt]
    followers: tuple[SeenJob, ...] = ()  # jobs of its run that failed because of it

    @property
    def key(self) -> str:
        return key_of(self.run, self.job)

    @property
    def lane(self) -> tuple[str, str]:
        return self.run.workflow_id, self.job.name

    @property
    def passed_later(self) -> JobAttempt | None:
        return next(filter(self._passes_on_same_commit, self.after), None)

    @property
    def passed_just_before(self) -> JobAttempt | None:
        last = next((turn for turn in reversed(self.before) if turn.failed or turn.passed), None)
        if not last or not self._passes_on_same_commit(last) or self.job.drift:
            return None
        if last.run.id != self.run.id and self.run.event == "schedule":
            return None
        then = parse_time(last.run.created or last.run.started)
        now = parse_time(self.run.started)
        return None if then and now and now - then > SAME_WORLD else last

    @property
    def passed_otherwise(self) -> JobAttempt | None:
        """A later pass on the same commit, whether or not it did the same work."""
        return next((t for t in self.after if t.passed and self._same_commit(t.run)), None)

    @property
    def cured_by(self) -> JobAttempt | None:
        return next(filter(self._cures, self.after), None)

    @property
    def last_green(self) -> JobAttempt | None:
        earlier = (turn for turn in reversed(self.before) if not turn.failed)
        return next((turn for turn in islice(earlier, MAX_SILENT) if turn.passed), None)

    def _cures(self, turn: JobAttempt) -> bool:
        return (turn.passed or turn.outcome == "removed") and not self._same_commit(turn.run)

    def _same_commit(self, run: SeenRun) -> bool:
        return run.id == self.run.id or bool(run.commit and run.commit == self.run.commit)

    def _passes_on_same_commit(self, turn: JobAttempt) -> bool:
        ours, theirs = self.run.event, turn.run.event
        alike = (
            turn.run.id == self.run.id
            # A nightly run often tests something else under the same name.
            or ours == theirs == "schedule"
            or (ours in _BY_A_PUSH and theirs in _BY_A_PUSH + _BY_HAND)
        )
        return turn.passed and alike and self._same_commit(turn.run)


class _Failed(NamedTuple):
    """A run's watched failures."""

    own: list[SeenJob]
    followers: dict[tuple[int, int], list[SeenJob]]  # by the id and attempt of one of `own`


def sightings(watch: Watch) -> list[Sighting]:
    """Oldest first."""
    found: list[Sighting] = []
    for runs in workflows(watch).values():
        failed = dict(_failures(runs, watch))
        names = {(job.name, job.id == WHOLE_RUN) for each in failed.values() for job in each.own}
        for name, whole in names:
            turns = [t for run in runs for t in _turns(run, name, whole, failed[run.id].own)]
            found += _in_lane(turns, (name, whole), failed, watch.readings)
    return sorted(found, key=lambda each: (each.run.id, each.job.attempt, each.job.id))


def workflows(watch: Watch) -> dict[str, list[SeenRun]]:
    """The runs of each watched workflow, oldest first."""
    found = defaultdict(list)
    for _, run in sorted(watch.runs.items()):
        if not is_ignored(watch.ignore, run.workflow):
            found[run.workflow_id].append(run)
    return found


def is_ignored(globs: Iterable[str], name: str) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


def key_of(run: SeenRun, job: SeenJob) -> str:
    return f"{run.id}/{job.id}/{job.attempt}"


def last_attempts(run: SeenRun) -> list[SeenJob]:
    last = {job.name: job.attempt for job in run.jobs}
    return [job for job in run.jobs if job.attempt == last[job.name]]


def verdict(run: SeenRun) -> Literal["passed", "failed", "neither"]:
    """The forge's word, corrected by the jobs: a run may be blocked, empty or cancel itself."""
    if run.result == "failed" or not run.looked_up or run.event == EXTERNAL:
        return run.result
    results = {job.result for job in last_attempts(run)}
    if "failed" in results and run.result == "neither":
        return "failed"
    return (
        "passed" if "passed" in results and (run.result == "passed" or run.blocked) else "neither"
    )


def errors_in(job: SeenJob, readings: Mapping[str, Reading]) -> set[str]:
    reading = None if job.problem else readings.get(job.signature or "")
    return {failure.signature for failure in reading.failures} if reading else set()


def _failures(runs: list[SeenRun], watch: Watch) -> Iterator[tuple[int, _Failed]]:
    tolerated: set[str] = set()  # in the last run that passed
    for run in runs:
        failed = [job for job in run.jobs if job.result == "failed"]
        if run.result == "passed" and run.looked_up:
            tolerated = {job.name for job in run.jobs if job.tolerated and job.result != "failed"}
        required = [j for j in failed if j.tolerated is False or j.name not in tolerated]
        yield run.id, _sorted_out(run, required or failed, watch)


def _sorted_out(run: SeenRun, failed: list[SeenJob], watch: Watch) -> _Failed:
    found, cancelled = _Failed([], defaultdict(list)), list[str]()
    for job in (each for each in failed if not is_ignored(watch.ignore, each.name)):
        if not (first := leaders(run, job, watch.readings)):
            found.own.append(job)
        for leader in (each for each in first if not is_ignored(watch.ignore, each.name)):
            was_cancelled = leader.result != "failed"
            cancelled += [leader.name] * (was_cancelled and job.attempt >= run.attempt)
            place = (WHOLE_RUN, run.attempt) if was_cancelled else (leader.id, leader.attempt)
            found.followers[place].append(job)
    whole = SeenJob(
        id=WHOLE_RUN, name=run.workflow or "run", result="failed", attempt=run.attempt, url=run.url
    )
    if cancelled and run.result == "failed" and not found.own:
        names = ", ".join(list(dict.fromkeys(cancelled))[:3])
        reason = f"{whole.name} failed only because of a cancelled job: {names}"
        problem = "No job failed by itself, and the forge does not say what cancelled that one."
        found.own.append(replace(whole, reason=reason, problem=problem))
    elif problem := _unexplained(run, failed):
        found.own.append(replace(whole, reason=_without_jobs(run, whole.name), problem=problem))
    return found


def _without_jobs(run: SeenRun, name: str) -> str:
    if run.jobs or not run.looked_up or run.result != "failed":
        return ""
    return (
        "An outside service reports a failure"
        if run.event == EXTERNAL
        else f"{name} could not start"
    )


def _unexplained(run: SeenRun, failed: list[SeenJob]) -> str:
    """Why a run holds, or may hold, a failure that none of its known jobs accounts for."""
    if not run.looked_up:
        suspect = run.result == "failed" or (run.attempt > 1 and not failed)
        if (run.wanted and suspect) or (run.blocked and run.problem and not run.old):
            return run.problem or "Its jobs have not been looked up yet."
    if not (run.wanted and run.looked_up):
        return ""
    if run.result == "failed" and not run.jobs:
        return run.defect or "The run failed, and the forge lists no job in it."
    last = {job.name: job.attempt for job in run.jobs}
    if run.result == "failed" and not any(job.attempt == last[job.name] for job in failed):
        where = "its last attempt" if failed else "it"
        return f"The run failed, and the forge lists no failed job in {where}."
    if run.attempt > 1 and not failed and all(job.attempt == run.attempt for job in run.jobs):
        return "It was run again, and the forge does not show its earlier attempt."
    return ""


def _turns(run: SeenRun, name: str, whole: bool, failed: list[SeenJob]) -> Iterator[JobAttempt]:
    if whole:
        if failed or verdict(run) == "passed":
            yield JobAttempt(run, run.attempt, tuple(failed))
        return
    jobs = [job for job in run.jobs if job.name == name]
    for attempt in sorted({job.attempt for job in jobs}):
        own = tuple(job for job in jobs if job.attempt == attempt)
        if red := tuple(job for job in own if job in failed):
            yield JobAttempt(run, attempt, red)
        elif all(job.result == "passed" for job in own):
            yield JobAttempt(run, attempt, passing=own)
        else:
            tolerated = any(job.tolerated and job.result != "failed" for job in own)
            yield JobAttempt(run, attempt, outcome="tolerated" if tolerated else "not-run")
    if jobs:
        return
    if run.looked_up:
        yield JobAttempt(
            run, run.attempt, outcome="removed" if run.removed.get(name) else "left-out"
        )
    elif run.problem:
        yield JobAttempt(run, run.attempt, outcome="unlisted")
    elif run.result == "passed" or run.blocked:
        yield JobAttempt(run, run.attempt)  # until it is looked up, which it is before it counts


def _in_lane(
    turns: list[JobAttempt],
    lane: tuple[str, bool],
    failed: Mapping[int, _Failed],
    readings: Mapping[str, Reading],
) -> Iterator[Sighting]:
    # Most attempts look the same from every failure, and this is done for each pair of them.
    by_step: dict[str, set[int]] = defaultdict(set)
    for at, turn in enumerate(turns):
        for step in (s for j in (*turn.failed, *turn.passing) for s in (*j.skipped, *j.passed)):
            by_step[step].add(at)
    doubted = {
        at
        for at, turn in enumerate(turns)
        if any(check != "ran" for job in turn.passing for check in job.checks.values())
    }
    for at, turn in enumerate(turns):
        for job in (each for each in turn.failed if (each.name, each.id == WHOLE_RUN) == lane):
            view = list(turns)
            for other in doubted | by_step[job.step] | by_step[job.script]:
                view[other] = _as_seen_by(job, turns[other], readings)
            followers = failed[turn.run.id].followers.get((job.id, job.attempt), ())
            reading = readings.get(job.signature or "")
            yield Sighting(turn.run, job, reading, view[:at], view[at + 1 :], tuple(followers))


def _as_seen_by(job: SeenJob, turn: JobAttempt, readings: Mapping[str, Reading]) -> JobAttempt:
    """What another attempt says of the step that failed in `job`."""
    if job.step and any(job.step in each.skipped for each in (*turn.failed, *turn.passing)):
        return JobAttempt(turn.run, turn.attempt, outcome="not-run")
    if turn.failed and all(_got_past(job, each, readings) for each in turn.failed):
        turn = JobAttempt(turn.run, turn.attempt, passing=turn.failed)
    for each in turn.passing:
        # With its own log unread, it goes by what was found for the job's other failures.
        checks = [each.checks.get(job.signature, "ran")] if job.signature else each.checks.values()
        if doubt := next((check for check in checks if check != "ran"), None):
            return turn._replace(outcome=doubt)
    return turn


def _got_past(job: SeenJob, other: SeenJob, readings: Mapping[str, Reading]) -> bool:
    # A step that may fail is listed as passed, and its errors are in the log all the same.
    is_there = bool(errors_in(job, readings) & errors_in(other, readings))
    return not is_there and any(step in other.passed for step in (job.step, job.script) if step)
