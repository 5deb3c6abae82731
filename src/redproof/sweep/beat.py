"""One beat: look at the branch, do what is due, and report."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from redproof.config import load_settings
from redproof.errors import BadInput
from redproof.forge.base import Forge
from redproof.forge.discover import find_forge
from redproof.git.command import Git
from redproof.memory import handover
from redproof.memory.remote import Unreachable
from redproof.memory.state_branch import is_on, on_runner, pull
from redproof.memory.store import Memory
from redproof.model.moment import timestamp, utc_now
from redproof.model.request import Unwatched, Watcher
from redproof.model.sweep import Beat, State, Watch
from redproof.notify import retry_pending
from redproof.sweep import lease, publish
from redproof.sweep.due import Due, claim, due_work
from redproof.sweep.entries import entries_of
from redproof.sweep.levels import Promotion, promotion, unfit_for_l2
from redproof.sweep.limits import halt, model_tokens
from redproof.sweep.poll import Poll, is_aside, poll, stored_branch
from redproof.sweep.publish import Meter
from redproof.sweep.session import Session, Stage
from redproof.sweep.store import LOOKED, load_state

LEASE_SECONDS = 300


class NothingToWatch(BadInput):
    """No forge is known, and no command is set."""


def beat(
    git: Git,
    *,
    repository: str | None = None,
    branch: str | None = None,
    forge: Forge | None = None,
    environ: Mapping[str, str] = os.environ,
    watcher: Watcher | None = None,
    now: datetime | None = None,
    lease_seconds: float = LEASE_SECONDS,
    stage: tuple[Stage, Path] | None = None,
) -> Beat:
    """A forge's errors are reported in the result. A forge that is given is left open.

    With a stage's name comes the file that it writes or, for `record`, reads.
    """
    settings, memory = load_settings(git.root), Memory.open(git)
    with ExitStack() as held:
        if forge is None and (forge := find_forge(git, settings.sweep, repository, environ)):
            held.enter_context(closing(forge))
        if forge is None and not settings.sweep.command:
            raise NothingToWatch(
                "There is nothing to watch: no forge is known, and no command is set.",
                "Give --repo OWNER/NAME, or set `command` under [sweep].",
            )
        if stage and forge is None:
            raise BadInput("A stage needs a forge, and none is known.", "Give --repo OWNER/NAME.")
        held.enter_context(memory.lock("the sweeper"))
        session = Session(git, memory, settings, forge, watcher or Unwatched(), now or utc_now())
        try:
            if stage:
                _enter_stage(session, *stage, held)
            pull(memory)
        except Unreachable as error:
            session.cut_off(error)
        meter = Meter(model_tokens(memory, session.now), forge.requests if forge else 0)
        _set_level(session, environ)
        result = _beat(session, meter, branch or settings.sweep.branch, lease_seconds)
        if stage and session.stage == "look":
            # Without a state branch, the next job would know nothing of this one's work.
            _tell_the_next_job(stage[1], is_due=session.left_to_prove and is_on(memory))
        return replace(result, requests=forge.requests - meter.requests_before if forge else 0)


def _enter_stage(session: Session, stage: Stage, file: Path, held: ExitStack) -> None:
    session.stage = stage
    if stage == "prove":
        held.enter_context(handover.handing_over(session.memory, file))
    elif stage == "record":
        try:
            handover.take(session.memory, file)
        except handover.Refused as refusal:
            session.not_handed_over = str(refusal)


def _tell_the_next_job(file: Path, *, is_due: bool) -> None:
    try:
        with file.open("a") as outputs:
            outputs.write(f"due={str(is_due).lower()}\n")
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.", "Check --file.") from None


def _set_level(session: Session, environ: Mapping[str, str]) -> None:
    if not session.is_cut_off:  # or a pause or a trip may have been missed
        session.promotion = promotion(session.memory, session.now)
    session.forgets = on_runner(environ) and not session.settings.sweep.state_branch
    unfit = unfit_for_l2(session.settings, forgetful=session.forgets)
    if unfit and (session.promotion.level == "L2" or session.promotion.tripped):
        session.problems.append(f"This beat ran at L1. {unfit}")
        session.promotion = Promotion()


def _beat(session: Session, meter: Meter, named: str | None, lease_seconds: float) -> Beat:
    memory, state = session.memory, load_state(session.memory)
    session.branch = stored_branch(session, state, named)
    session.is_aside = is_aside(session, state)
    if stopped := halt(memory, state, session.now):
        return session.report(lambda _, watch: publish.halted(session, watch, stopped), pulled=True)
    if session.stage == "prove":
        return _prove(session, lease_seconds)
    found = poll(session, state, is_named=named is not None)
    memory.write_state(LOOKED, timestamp(session.now).encode())
    if found.awake and session.promotion.level == "L2":
        session.problems += retry_pending(memory, session.settings)
    began = session.report(
        lambda state, watch: _begin(session, meter, found, state, watch, lease_seconds), pulled=True
    )
    if isinstance(began, Beat):
        return began
    from redproof.sweep.act import act

    act(session, began, lease_seconds)

    def end(state: State, watch: Watch) -> Beat:
        lease.release(memory)
        return publish.publish(session, state, watch, meter, awake=found.awake or began.wakes)

    return session.report(end)


def _prove(session: Session, lease_seconds: float) -> Beat:
    """The work that `look` has left. It asks the forge for no runs, and is no beat of its own."""
    from redproof.sweep.act import act

    def begin(_: State, watch: Watch) -> Due:
        entries = entries_of(watch, session.loop).open
        due = due_work(session, watch, entries, awake=True).part_for("prove")
        claim(session, watch, due)
        lease.take(session.memory, lease_seconds)
        return due

    act(session, session.change(begin, pulled=True), lease_seconds)
    lease.release(session.memory)
    drafted = publish.draft(session, session.watch())[0]
    return replace(drafted, reason="The stage `record` will report this.")


def _begin(
    session: Session, meter: Meter, found: Poll, state: State, watch: Watch, lease_seconds: float
) -> Beat | Due:
    """Save what was seen, and either end the beat there or take the lease for its work."""
    # Another runner may have used the day's last run, or been told to pause, since we looked.
    if stopped := halt(session.memory, state, session.now):
        return publish.halted(session, watch, stopped)
    found.save_into(watch)
    for other in state.watches if watch.is_default else ():
        other.is_default = other is watch or (other.is_default and other.source != watch.source)
    due = due_work(session, watch, entries_of(watch, session.loop).open, awake=found.awake)
    session.waiting = bool(due) and lease.is_anothers(session.memory)
    session.left_to_prove = due.runs_code and not session.waiting
    if session.not_handed_over and session.left_to_prove:
        session.problems = list(dict.fromkeys([*session.problems, session.not_handed_over]))
        claim(session, watch, Due(due.entries))  # or a job that always dies would always be run
        due = Due()
    due = due.part_for(session.stage)
    if not due or session.waiting:
        awake = found.awake or (session.left_to_prove and due.wakes)
        return publish.publish(session, state, watch, meter, awake=awake)
    lease.take(session.memory, lease_seconds)
    claim(session, watch, due)
    if found.awake or due.wakes:
        publish.count_beat(session, state, meter)
        publish.write_interim(session, watch, meter)
    return due
