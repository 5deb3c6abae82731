"""Each failed job among the remembered runs, and what its job did before and after. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from redproof.model.moment import parse_time
from redproof.model.sweep import Reading, SeenJob, SeenRun, Watch

WHOLE_RUN = 0  # the id of the job that stands for a failed run with no known failed job
# After longer, a new release or the date explains a first failure as well as chance does.
SAME_WORLD = timedelta(hours=2)
# Any other event comes with inputs or a payload, so two runs of one commit may do different work.
_BY_A_PUSH = ("", "push")
_BY_HAND = ("workflow_dispatch", "web")


class JobAttempt(NamedTuple):
    """One attempt at one job."""

    run: SeenRun
    attempt: int
    failed: tuple[SeenJob, ...]  # shards may share a name, and one that fails is enough
    absent: bool = False  # the run has no such job any more
    skipped: tuple[str, ...] = ()  # steps

    @property
    def passed(self) -> bool:
        return not self.failed


@dataclass(frozen=True)
class Sighting:
    run: SeenRun
    job: SeenJob
    reading: Reading | None
    before: list[JobAttempt]  # of the same job, oldest first
    after: list[JobAttempt]

    @property
    def key(self) -> str:
        return f"{self.run.id}/{self.job.id}/{self.job.attempt}"

    @property
    def lane(self) -> tuple[str, str]:
        return self.run.workflow_id, self.job.name

    @property
    def passed_later(self) -> JobAttempt | None:
        return next(filter(self._passes_on_same_commit, self.after), None)

    @property
    def passed_just_before(self) -> JobAttempt | None:
        last = self.before[-1] if self.before else None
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
        return next((turn for turn in reversed(self.before) if turn.passed), None)

    def _cures(self, turn: JobAttempt) -> bool:
        # A job that only a schedule runs is absent from every push.
        counts = not turn.absent or turn.run.event == self.run.event
        return turn.passed and counts and not self._same_commit(turn.run)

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
        return turn.passed and not turn.absent and alike and self._same_commit(turn.run)


def sightings(watch: Watch) -> list[Sighting]:
    """Oldest first."""
    found = []
    for runs in workflows(watch).values():
        failed = {run.id: failed_jobs(run, watch.ignore) for run in runs}
        names = {(job.name, job.id == WHOLE_RUN) for jobs in failed.values() for job in jobs}
        for name, whole in names:
            turns = [t for run in runs for t in _turns(run, name, whole, failed[run.id])]
            found += [
                Sighting(
                    turn.run,
                    job,
                    watch.readings.get(job.signature or ""),
                    _telling(turns[:at], job),
                    _telling(turns[at + 1 :], job),
                )
                for at, turn in enumerate(turns)
                for job in turn.failed
                if (job.name, job.id == WHOLE_RUN) == (name, whole)
            ]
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


def failed_jobs(run: SeenRun, ignore: Iterable[str]) -> list[SeenJob]:
    failed = [job for job in run.jobs if job.result == "failed"]
    watched = [job for job in failed if not is_ignored(ignore, job.name)]
    if problem := _unexplained(run, failed):
        whole = SeenJob(id=WHOLE_RUN, name=run.workflow or "run", result="failed", url=run.url)
        watched.append(replace(whole, attempt=run.attempt, problem=problem))
    return watched


def _telling(turns: list[JobAttempt], job: SeenJob) -> list[JobAttempt]:
    """A job that passed by skipping the step that had failed shows nothing."""
    return [turn for turn in turns if job.step not in turn.skipped] if job.step else turns


def _unexplained(run: SeenRun, failed: list[SeenJob]) -> str:
    """Why a run holds, or may hold, a failure that none of its known jobs accounts for."""
    if not run.wanted:
        return ""
    if not run.looked_up:
        suspect = run.result == "failed" or (run.attempt > 1 and not failed)
        return (run.problem or "Its jobs have not been looked up yet.") if suspect else ""
    last = {job.name: job.attempt for job in run.jobs}
    if run.result == "failed" and not any(job.attempt == last[job.name] for job in failed):
        where = "its last attempt" if failed else "it"
        return f"The run failed, and the forge lists no failed job in {where}."
    if run.attempt > 1 and not failed and all(job.attempt == run.attempt for job in run.jobs):
        return "It was run again, and the forge does not show its earlier attempt."
    return ""


def _turns(run: SeenRun, name: str, whole: bool, failed: list[SeenJob]) -> Iterator[JobAttempt]:
    if whole:
        if failed or run.result == "passed":
            yield JobAttempt(run, run.attempt, tuple(failed))
        return
    jobs = [job for job in run.jobs if job.name == name]
    for attempt in sorted({job.attempt for job in jobs}):
        own = [job for job in jobs if job.attempt == attempt]
        red = tuple(job for job in own if job.result == "failed")
        if red or all(job.result == "passed" for job in own):
            skipped = () if red else tuple(step for job in own for step in job.skipped)
            yield JobAttempt(run, attempt, red, skipped=skipped)
    is_gone = not jobs and not any(_stands_for(job, name) for job in run.jobs)
    if is_gone and run.result == "passed" and not run.problem:
        yield JobAttempt(run, run.attempt, (), absent=bool(run.jobs))


def _stands_for(job: SeenJob, name: str) -> bool:
    """A matrix or a called workflow that is skipped is listed once, under its bare name."""
    stem, unexpanded, _ = job.name.partition("${{")
    starts = (stem,) if unexpanded else (f"{stem} (", f"{stem} / ")
    return job.result == "neither" and name.startswith(starts)
