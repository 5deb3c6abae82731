"""One look at the branch: which branch it is, what is new on it, and whether that is a beat."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.errors import BadInput
from redproof.forge.base import Forge, ForgeError, Job, NotFound, RateLimited, Refused, Run
from redproof.git.command import Git
from redproof.memory.remote import Unreachable
from redproof.memory.state_branch import BRANCH
from redproof.model.moment import parse_time, timestamp
from redproof.model.sweep import QUIET_BEATS, SeenJob, SeenRun, State, Watch
from redproof.sweep import readings, runs
from redproof.sweep.history import WHOLE_RUN, Sighting, sightings, workflows
from redproof.sweep.readings import storable
from redproof.sweep.session import Session
from redproof.sweep.store import watch_of

RETRY_WHEN_RESTING = timedelta(hours=1)
_OURS = re.compile(rf"{BRANCH}|redproof[/-]INC-.*")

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


@dataclass
class Poll:
    watch: Watch  # a copy, with what was found
    base: dict[int, SeenRun]  # its runs before that
    awake: bool = False  # False: a tick

    def save_into(self, watch: Watch) -> None:
        seen = self.watch
        watch.ignore, watch.problem = seen.ignore, seen.problem
        watch.is_default, watch.named = seen.is_default, seen.named
        watch.last_run_seen = max(
            filter(None, (watch.last_run_seen, seen.last_run_seen)), default=None
        )
        runs.merge(watch, self.base, seen)


def stored_branch(session: Session, state: State, named: str | None) -> str:
    """The branch to watch, as far as can be told without asking the forge."""
    ours = (each for each in reversed(state.watches) if each.source == session.source)
    default = next((each.branch for each in ours if each.is_default), None)
    branch = named or default or _local_default(session.git, any_name=session.forge is None)
    if _OURS.fullmatch(branch):
        raise BadInput(f"{branch} is redproof's own branch.", "Sweep the branch that it repairs.")
    if branch.startswith("-") or (branch != default and not _is_a_name(session.git, branch)):
        raise BadInput(f"{storable(branch)!r} is not a branch's name.", "Check --branch.")
    return branch


def poll(session: Session, state: State, *, is_named: bool) -> Poll:
    found = _unchanged(session, state)
    try:
        if not is_named:
            found = _at_default_branch(session, state, found)
        if session.forge is None:
            _run_command(session, found)
        else:
            _ask_forge(session, state, found)
        found.watch.problem = ""
    except (ForgeError, Unreachable) as error:
        # An outage is logged once. Or it would use up the day's runs, and outlast itself.
        found.awake = not found.watch.problem and found.watch.quiet < QUIET_BEATS
        found.watch.problem = storable(str(error), 500)
        session.retry_at = error.retry_at if isinstance(error, RateLimited) else None
    return found


def _unchanged(session: Session, state: State) -> Poll:
    watch = watch_of(state, session.source, session.branch)
    watch.ignore = session.settings.sweep.ignore
    return Poll(watch, dict(watch.runs))


def _at_default_branch(session: Session, state: State, found: Poll) -> Poll:
    today = timestamp(session.now)[:10]
    if session.forge is None or (found.watch.is_default and found.watch.named == today):
        return found
    with suppress(NotFound):  # listing the runs will tell whether the repository is there
        session.branch = stored_branch(session, state, session.forge.default_branch())
    found = _unchanged(session, state)
    found.watch.is_default, found.watch.named = True, today
    return found


def _run_command(session: Session, found: Poll) -> None:
    from redproof.sweep.own_loop import run_tip

    if run_tip(session, found.watch):
        found.watch.last_run_seen = timestamp(session.now)
    found.awake = found.watch.quiet < QUIET_BEATS or _has_untold(found.watch)


def _ask_forge(session: Session, state: State, found: Poll) -> None:
    assert session.forge
    watch, resting = found.watch, found.watch.quiet >= QUIET_BEATS
    observer = Observer(session.forge, watch, session.settings.triage)
    if observer.list_runs(resting=resting):
        watch.last_run_seen = timestamp(session.now)
    observer.check_cancelled()
    last_beat = parse_time(max(state.beats.values(), default=""))
    is_stale = last_beat is None or session.now - last_beat >= RETRY_WHEN_RESTING
    tries = fewest_tries(watch)
    if not resting or tries == 0 or (tries is not None and is_stale):
        found.awake = True
        if not resting:
            observer.sample_passes()
        observer.look_closer()
    else:
        observer.confirm_passes()
        found.awake = _has_untold(watch)
    session.retry_at = observer.retry_at


def _has_untold(watch: Watch) -> bool:
    unseen = (each for each in sightings(watch) if each.key not in watch.told)
    return any(not (each.run.old and each.cured_by) for each in unseen)


def _is_a_name(git: Git, branch: str) -> bool:
    return git.succeeds("check-ref-format", f"refs/heads/{branch}")


def _local_default(git: Git, *, any_name: bool) -> str:
    """`any_name`: this clone is all there is, so its own branch will do."""
    declared = git.attempt("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").stdout
    if declared:
        return declared.decode(errors="replace").strip().removeprefix("refs/remotes/origin/")
    for name in ("main", "master", "trunk") if any_name else ():
        if git.find_commit(f"refs/heads/{name}") or git.find_commit(f"refs/remotes/origin/{name}"):
            return name
    current = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD").stdout if any_name else b""
    return current.decode(errors="replace").strip() or "main"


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
            problem = storable(f"Its jobs could not be listed: {error}", 400)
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
            problem, cost = storable(f"Its log could not be fetched: {error}", 400), _cost(error)
        except BadInput as error:
            problem, cost = storable(error.problem), MAX_TRIES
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
