"""One look at the branch: which branch it is, what is new on it, and whether that is a beat."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from redproof.errors import BadInput
from redproof.forge.base import ForgeError, NotFound, RateLimited
from redproof.git.command import Git
from redproof.memory.remote import Unreachable
from redproof.memory.state_branch import BRANCH
from redproof.model.moment import parse_time, timestamp
from redproof.model.sweep import QUIET_BEATS, SeenRun, State, Watch
from redproof.quarantine.file import is_in_use
from redproof.repair.deliver import OWN_BRANCH
from redproof.sweep import runs
from redproof.sweep.history import sightings
from redproof.sweep.observer import Observer, fewest_tries
from redproof.sweep.readings import storable
from redproof.sweep.session import Session
from redproof.sweep.sources import Sources
from redproof.sweep.store import watch_of

RETRY_WHEN_RESTING = timedelta(hours=1)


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
    if branch == BRANCH or OWN_BRANCH.fullmatch(branch):
        raise BadInput(f"{branch} is redproof's own branch.", "Sweep the branch that it repairs.")
    if branch.startswith("-") or (branch != default and not _is_a_name(session.git, branch)):
        raise BadInput(f"{storable(branch)!r} is not a branch's name.", "Check --branch.")
    return branch


def is_aside(session: Session, state: State) -> bool:
    """Whether this beat would replace the team's report of the watched branch with another's."""
    sweep = session.settings.sweep
    watched = stored_branch(session, state, sweep.branch) if sweep.state_branch else session.branch
    return watched != session.branch and any(each.branch == watched for each in state.watches)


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
    sources = Sources(session.git, session.forge.kind, watch.branch)
    observer = Observer(session.forge, watch, session.settings.triage, sources)
    if observer.list_runs(resting=resting):
        watch.last_run_seen = timestamp(session.now)
    observer.open_undecided()
    last_beat = parse_time(max(state.beats.values(), default=""))
    is_stale = last_beat is None or session.now - last_beat >= RETRY_WHEN_RESTING
    tries = fewest_tries(watch)
    if not resting or tries == 0 or (tries is not None and is_stale):
        found.awake = True
        if not resting:
            observer.sample_passes()
        observer.look_closer()
    else:
        observer.confirm_passes(last_green=True)
        found.awake = _has_untold(watch)
    if is_in_use(session.git):
        observer.read_reruns()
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
