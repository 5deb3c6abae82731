"""Ask the forge what has run, and read what failed. It only adds to the watch that it is given."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.errors import BadInput
from redproof.forge.base import Forge, ForgeError, Job, NotFound, RateLimited, Refused, Run
from redproof.model.sweep import SeenJob, SeenRun, Watch
from redproof.sweep import readings, runs
from redproof.sweep.history import WHOLE_RUN, Sighting, sightings, workflows
from redproof.sweep.readings import shown

# For one beat. A workflow's token has 1,000 requests an hour, and a log takes one of them.
MAX_LOOKUPS, MAX_FAULTS = 120, 6
MAX_SAMPLING = 30  # of those lookups, for green runs
MAX_TRIES = 10
# What a try uses up of those: a log that is missing seldom turns up later.
_LOG_PROBLEMS = {
    "missing": ("The forge has no log for it.", 4),
    "empty": ("Its log is empty.", 4),
    "expired": ("Its log has expired.", MAX_TRIES),
}

Answer = TypeVar("Answer")


class _Deferred(ForgeError):
    """Not asked in this beat."""


@dataclass
class Observer:
    forge: Forge
    watch: Watch
    settings: TriageSettings
    listed: dict[int, Run] = field(default_factory=dict)
    retry_at: float | None = None
    _spent: Counter[str] = field(default_factory=Counter)
    _compared: set[str] = field(default_factory=set)

    def list_runs(self, *, resting: bool) -> bool:
        """Whether a run has finished that was not known. Raises ForgeError."""
        more = partial(runs.wants_more, self.watch, resting)
        self.listed = {run.id: run for run in self.forge.runs(self.watch.branch, more)}
        return runs.take_in(self.watch, list(self.listed.values()))

    def look_closer(self) -> None:
        for run in sorted(self.watch.runs.values(), key=lambda run: -run.id):
            if (run.wanted or run.problem) and not run.looked_up and run.tries < MAX_TRIES:
                self._look_up(run)
        self.confirm_passes()
        # What is still red comes first, in case the beat runs out of lookups; then the least tried.
        unread = [each for each in reversed(sightings(self.watch)) if runs.wants_log(each)]
        for each in sorted(unread, key=lambda each: (each.cured_by is not None, each.job.tries)):
            if each.job.id != WHOLE_RUN and each.job.tries < MAX_TRIES:
                self._read_log(each)
        for run_id in dict.fromkeys(each.run.id for each in unread if each.job.id != WHOLE_RUN):
            self._read_reports(run_id)

    def sample_passes(self) -> None:
        """A green run hides its retries, of jobs on GitLab and of tests everywhere."""
        for history in workflows(self.watch).values():
            if self._spent["faults"] or self._spent["lookups"] >= MAX_SAMPLING:
                return  # the rest is for what is red
            if (run := history[-1]).result == "passed" and not (run.looked_up or run.problem):
                with suppress(ForgeError):
                    self._keep(runs.with_jobs(run, self._jobs(run)))
                    self._read_reports(run.id)

    def check_cancelled(self) -> None:
        """A job may have failed before its run was cancelled."""
        for history in workflows(self.watch).values():
            if (run := history[-1]).cancelled and not (run.looked_up or run.problem):
                self._look_up(run)

    def confirm_passes(self) -> None:
        """A run that passed may have skipped the very job that was failing."""
        while True:
            passes = (
                (s.cured_by, s.passed_later, s.passed_just_before) for s in sightings(self.watch)
            )
            turns = (turn for three in passes for turn in three if turn)
            due = {t.run.id: t.run for t in turns if not (t.run.looked_up or t.run.problem)}
            if not due:
                return
            for run in due.values():
                self._look_up(run)

    def _look_up(self, run: SeenRun) -> None:
        try:
            self._keep(runs.with_jobs(run, self._jobs(run)))
        except ForgeError as error:
            problem = shown(f"Its jobs could not be listed: {error}", 400)
            self._keep(replace(run, problem=problem, tries=run.tries + _cost(error)))

    def _jobs(self, run: SeenRun) -> list[Job]:
        try:
            return self._ask(self.forge.jobs, self._as_listed(run))
        except NotFound:
            # A green run's own word closes an entry, but is too little to call one flaky.
            twins = (
                each for each in workflows(self.watch)[run.workflow_id] if each.commit == run.commit
            )
            if any(each.wanted for each in twins):
                raise
            return []

    def _read_log(self, sighting: Sighting) -> None:
        job = sighting.job
        try:
            log = self._ask(self.forge.log, Job(job.id, job.name, "failure"))
            problem, cost = _LOG_PROBLEMS.get(log.state, ("", 0))
            if not problem:
                signature, reading = readings.read(log.data, self.settings)
                whole = reading.complete and not log.cut
                self.watch.readings.setdefault(signature, replace(reading, complete=whole))
                drift = self._drift(sighting, signature, log.data)
                job = replace(job, signature=signature, drift=drift)
        except ForgeError as error:
            problem, cost = shown(f"Its log could not be fetched: {error}", 400), _cost(error)
        except BadInput as error:
            problem, cost = shown(error.problem), MAX_TRIES
        self._keep_job(sighting.run.id, replace(job, problem=problem, tries=job.tries + cost))

    def _drift(self, sighting: Sighting, signature: str, log: bytes) -> tuple[str, ...] | None:
        """How the installed packages differ from those of the job's last green run."""
        green = sighting.last_green
        if not green or sighting.cured_by or signature in self._compared:
            return None
        if not (installed := readings.packages(log)):
            return None
        self._compared.add(signature)
        with suppress(ForgeError):
            for job in self._jobs(green.run):
                if job.name == sighting.job.name and job.conclusion == "success":
                    before = readings.packages(self._ask(self.forge.log, job).data)
                    return readings.drift(before, installed) if before else None
        return None

    def _read_reports(self, run_id: int) -> None:
        run = self.watch.runs[run_id]
        try:
            files = self._ask(self.forge.junit, self._as_listed(run))
        except ForgeError:
            return  # they only add to what a log says
        self._keep(replace(run, recovered=readings.recovered(files)))
        for job, own in runs.reports_by_job(run, files, self.watch):
            if found := readings.read_reports(own):
                self.watch.readings.setdefault(*found)
                self._keep_job(run_id, replace(job, signature=found[0]))

    def _ask(self, call: Callable[..., Answer], subject: Run | Job) -> Answer:
        if self._spent["lookups"] >= MAX_LOOKUPS or self._spent["faults"] >= MAX_FAULTS:
            raise _Deferred("this beat has asked the forge enough.", "The next one goes on.")
        self._spent["lookups"] += 1
        try:
            return call(subject)
        except ForgeError as error:
            self._spent["faults"] += not isinstance(error, NotFound | Refused)
            if isinstance(error, RateLimited):
                self.retry_at = error.retry_at
            raise

    def _as_listed(self, run: SeenRun) -> Run:
        stored = Run(run.id, run.commit, self.watch.branch, "unknown", run.attempt)
        return self.listed.get(run.id, stored)

    def _keep(self, run: SeenRun) -> None:
        self.watch.runs[run.id] = run

    def _keep_job(self, run_id: int, job: SeenJob) -> None:
        run = self.watch.runs[run_id]
        jobs = (job if (old.id, old.attempt) == (job.id, job.attempt) else old for old in run.jobs)
        self._keep(replace(run, jobs=tuple(jobs)))


def fewest_tries(watch: Watch) -> int | None:
    """Of the lookups that are still owed. 0 is one that was never tried; None, that none is."""
    tries = [r.tries for r in watch.runs.values() if (r.wanted or r.problem) and not r.looked_up]
    tries += [s.job.tries for s in sightings(watch) if s.job.id != WHOLE_RUN and runs.wants_log(s)]
    return min((each for each in tries if each < MAX_TRIES), default=None)


def _cost(error: ForgeError) -> int:
    if isinstance(error, NotFound):
        return _LOG_PROBLEMS["missing"][1]
    return 0 if isinstance(error, _Deferred) else 1
