"""Ask the forge about a branch's runs, within one beat's share of requests."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from typing import TypeVar

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.ecosystems.packages import Versions
from redproof.errors import BadInput
from redproof.forge.base import (
    Forge,
    ForgeError,
    Job,
    NotFound,
    RateLimited,
    Refused,
    Run,
    matrix_of,
)
from redproof.model.sweep import Check, SeenJob, SeenRun, Watch
from redproof.sweep import passes, readings, runs
from redproof.sweep.editions import keep_reading
from redproof.sweep.history import WHOLE_RUN, JobAttempt, Sighting, sightings, workflows
from redproof.sweep.readings import storable
from redproof.sweep.sources import Sources
from redproof.triage.logged_steps import JobLog

# For one beat. A workflow's token has 1,000 requests an hour, and a log takes one of them.
MAX_LOOKUPS, MAX_FAULTS = 120, 6
MAX_SAMPLING = 30  # of those lookups, for green runs
MAX_GREEN = 10  # of each workflow, the runs whose passing jobs are read for a quarantine
MAX_LOOKING_BACK = 70  # and for failures that seemed over at the first look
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
    sources: Sources
    listed: dict[int, Run] = field(default_factory=dict)
    retry_at: float | None = None
    _spent: Counter[str] = field(default_factory=Counter)
    _tried: set[object] = field(default_factory=set)  # in this beat
    _installed: dict[str, Versions] = field(default_factory=dict)  # by sighting
    _last_log: tuple[int, bytes] = (0, b"")  # a pass is wanted for its check, then its packages

    def list_runs(self, *, resting: bool) -> bool:
        """Whether a run has finished that was not known. Raises ForgeError."""
        more = partial(runs.wants_more, self.watch, resting)
        self.listed = {run.id: run for run in self.forge.runs(self.watch.branch, more)}
        return runs.take_in(self.watch, list(self.listed.values()))

    def open_undecided(self) -> None:
        """A job may have failed in a run that was cancelled, or that waits for a person."""
        for history in workflows(self.watch).values():
            for run in reversed(history):
                is_due = (run.cancelled or run.blocked) and (not run.old or run is history[-1])
                if is_due and not (run.looked_up or run.problem):
                    self._look_up(run)

    def sample_passes(self) -> None:
        """A green run hides its retries, of jobs on GitLab and of tests everywhere."""
        for history in workflows(self.watch).values():
            if not self._may_sample:
                return
            if (run := history[-1]).result == "passed" and not (run.looked_up or run.problem):
                with suppress(ForgeError):
                    self._keep_jobs(run, self._jobs(run))
                    self._read_reports(run.id)

    def read_reruns(self) -> None:
        """Only its log tells that a green job excused a quarantined test. Newest first."""
        recent = (run for history in workflows(self.watch).values() for run in history[-MAX_GREEN:])
        for number in sorted((run.id for run in recent), reverse=True):
            run = self.watch.runs[number]
            if run.result == "passed" and not (run.looked_up or run.problem) and self._may_sample:
                with suppress(ForgeError):
                    self._keep_jobs(run, self._jobs(run))
            for job in self.watch.runs[number].jobs:
                is_unread = job.result == "passed" and job.retried is None
                if is_unread and job.tries < MAX_TRIES and self._may_sample:
                    self._keep_job(number, self._with_reruns(job))

    @property
    def _may_sample(self) -> bool:
        """The rest is for what is red."""
        return not self._spent["faults"] and self._spent["lookups"] < MAX_SAMPLING

    def _with_reruns(self, job: SeenJob) -> SeenJob:
        try:
            log = self._passing_log(job)
        except ForgeError as error:
            return replace(job, tries=job.tries + _cost(error))
        if not log:
            return replace(job, tries=job.tries + _LOG_PROBLEMS["empty"][1])
        return replace(job, retried=readings.retried(log))

    def look_closer(self) -> None:
        for run in sorted(self.watch.runs.values(), key=lambda run: -run.id):
            if (run.wanted or run.problem) and not run.looked_up and run.tries < MAX_TRIES:
                self._look_up(run)
        self._read_failures()
        for history in workflows(self.watch).values():
            self._look_back(history)
        self.confirm_passes(last_green=True)
        for each in _beginnings(sightings(self.watch)):
            self._compare_packages(each)

    def confirm_passes(self, *, last_green: bool = False) -> None:
        """A run that passed may not have run the very check that failed."""
        while True:
            everything = sightings(self.watch)
            claims = [(each, turn) for each in everything for turn in _claims(each)]
            if last_green:
                claims += [(each, t) for each in _beginnings(everything) if (t := each.last_green)]
            due = {t.run.id: t.run for _, t in claims if not (t.run.looked_up or t.run.problem)}
            for run in due.values():
                self._look_up(run)
            if not (due or sum(self._confirm(each, turn) for each, turn in claims)):
                return

    def _look_back(self, history: list[SeenRun]) -> None:
        """The green runs since the last old failure may all have left its job out."""
        failed = (run for run in reversed(history) if run.result == "failed")
        for run in islice(failed, runs.MAX_OLD):
            if not (run.wanted or run.looked_up):
                if self._spent["faults"] or self._spent["lookups"] >= MAX_LOOKING_BACK:
                    return
                self._look_up(replace(self.watch.runs[run.id], wanted=True))
                self._read_failures()
            if all(each.cured_by for each in sightings(self.watch) if each.run.id == run.id):
                return

    def _read_failures(self) -> None:
        """Until no more turn up: a pass that proves empty brings back the failures before it."""
        while True:
            unread = [
                each
                for each in reversed(sightings(self.watch))
                if _is_owed(each) and each.job.tries < MAX_TRIES and each.key not in self._tried
            ]
            # What is still red comes first, in case the lookups run out; then the least tried.
            for each in sorted(unread, key=lambda s: (s.cured_by is not None, s.job.tries)):
                self._tried.add(each.key)
                self._read_log(each)
            for run_id in dict.fromkeys(each.run.id for each in unread):
                self._read_reports(run_id)
            if not unread and self._is_settled():
                return

    def _is_settled(self) -> bool:
        before = dict(self.watch.runs)
        self.confirm_passes()
        return before == self.watch.runs

    def _confirm(self, sighting: Sighting, turn: JobAttempt) -> bool:
        """Whether anything was learnt."""
        name, run = sighting.job.name, self.watch.runs[turn.run.id]
        if turn.outcome == "left-out" and name not in run.removed:
            removed = self.sources.was_removed(name, sighting.run, run)
            self._keep(replace(run, removed=run.removed | {name: removed}))
            return True
        reading, signature, learnt = sighting.reading, sighting.job.signature, False
        # A rerun does the same work, and a step that met an outage has no check to skip.
        if not (reading and signature) or reading.transient or run.id == sighting.run.id:
            return False
        for job in (each for each in run.jobs if each.id in {j.id for j in turn.passing}):
            attempt = (run.id, job.id, signature)
            if job.checks.get(signature, "unread") == "unread" and attempt not in self._tried:
                self._tried.add(attempt)
                check, cost = self._check(sighting, run, job)
                checks = job.checks | {signature: check}
                self._keep_job(run.id, replace(job, checks=checks, tries=job.tries + cost))
                learnt = True
        return learnt

    def _check(self, sighting: Sighting, run: SeenRun, job: SeenJob) -> tuple[Check, int]:
        """And what it used up of the job's tries. With no log to be had, its own word stands."""
        assert sighting.reading
        try:
            log = JobLog.read(self._passing_log(job))
        except ForgeError as error:
            return ("ran" if run.old or job.tries >= MAX_TRIES else "unread"), _cost(error)
        except BadInput:
            return "ran", 0
        when: passes.When = "earlier" if run.id < sighting.run.id else "later"
        if any(turn.outcome == "skipped" and turn.run.id < run.id for turn in sighting.after):
            when = "after a skip"
        check = passes.check(log, sighting.job, sighting.reading, when)
        is_gone = check == "missing" and when != "earlier"
        if is_gone and self.sources.has_changed(sighting.reading, sighting.run, run):
            return "removed", 0
        return check, 0

    def _passing_log(self, job: SeenJob) -> bytes:
        if self._last_log[0] != job.id:
            log = self._ask(self.forge.log, Job(job.id, job.name, "success"))
            self._last_log = job.id, log.data
        return self._last_log[1]

    def _look_up(self, run: SeenRun) -> None:
        try:
            self._keep_jobs(run, self._jobs(run))
        except ForgeError as error:
            problem = storable(f"Its jobs could not be listed: {error}", 400)
            self._keep(replace(run, problem=problem, tries=run.tries + _cost(error)))

    def _jobs(self, run: SeenRun) -> list[Job]:
        return self._ask(self.forge.jobs, self._as_listed(run))

    def _keep_jobs(self, run: SeenRun, jobs: list[Job]) -> None:
        self._keep(self.sources.with_needs(runs.with_jobs(run, self.sources.as_defined(run, jobs))))

    def _read_log(self, sighting: Sighting) -> None:
        run, job = sighting.run, sighting.job
        try:
            log = self._ask(self.forge.log, Job(job.id, job.name, "failure"))
            problem, cost = _LOG_PROBLEMS.get(log.state, ("", 0))
            if not problem or job.ending == "time-limit":
                job, reading = readings.of_job(run, job, log, self.settings)
                signature = keep_reading(self.watch, job.signature or "", reading)
                folder = self.sources.folder(run, job, reading)
                job, problem = replace(job, signature=signature, folder=folder), ""
                self._installed[sighting.key] = readings.packages(log.data)
        except ForgeError as error:
            problem, cost = storable(f"Its log could not be fetched: {error}", 400), _cost(error)
        except BadInput as error:
            problem, cost = storable(error.problem), MAX_TRIES
        self._keep_job(run.id, replace(job, problem=problem, tries=job.tries + cost))

    def _compare_packages(self, sighting: Sighting) -> None:
        """How the installed packages differ from those of the job's last green run."""
        green, installed = sighting.last_green, self._installed.get(sighting.key)
        if green and green.passing and installed and sighting.job.signature not in self._tried:
            self._tried.add(sighting.job.signature)
            with suppress(ForgeError):
                if before := readings.packages(self._passing_log(green.passing[0])):
                    drift = readings.drift(before, installed)
                    self._keep_job(sighting.run.id, replace(sighting.job, drift=drift))

    def _read_reports(self, run_id: int) -> None:
        run = self.watch.runs[run_id]
        try:
            files = self._ask(self.forge.junit, self._as_listed(run))
        except ForgeError:
            return  # they only add to what a log says
        self._keep(replace(run, recovered=readings.recovered(files)))
        for job, own in runs.reports_by_job(run, files, self.watch):
            if found := readings.read_reports(own):
                self._keep_job(run_id, replace(job, signature=keep_reading(self.watch, *found)))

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
    tries += [each.job.tries for each in sightings(watch) if _is_owed(each)]
    return min((each for each in tries if each < MAX_TRIES), default=None)


def _is_owed(sighting: Sighting) -> bool:
    return sighting.job.id != WHOLE_RUN and runs.wants_log(sighting)


def _claims(sighting: Sighting) -> Iterator[JobAttempt]:
    """The attempts on which its class or its closing rests, or might."""
    cure = sighting.cured_by
    yield from filter(None, (cure, sighting.passed_later, sighting.passed_just_before))
    since = takewhile(lambda turn: turn is not cure, sighting.after)
    yield from (turn for turn in since if turn.outcome in ("left-out", "unread"))


def _beginnings(everything: list[Sighting]) -> list[Sighting]:
    """The first sighting of each open failure."""
    still = (each for each in reversed(everything) if not each.cured_by)
    return list(
        {(s.job.signature, s.run.workflow_id, matrix_of(s.job.name)): s for s in still}.values()
    )


def _cost(error: ForgeError) -> int:
    if isinstance(error, NotFound):
        return _LOG_PROBLEMS["missing"][1]
    return 0 if isinstance(error, _Deferred) else 1
