"""Do the work that is due, in order, under the lease. Every step can be begun again."""

from redproof.chain.breaker import note_remediations
from redproof.chain.heal import heal
from redproof.chain.resume import resume
from redproof.errors import RedproofError
from redproof.memory.progress import REPEATABLE, drop_progress, has_died, list_progress
from redproof.memory.remote import fetch_tip
from redproof.memory.state_branch import sync
from redproof.model.request import Request
from redproof.sweep.contain import contain
from redproof.sweep.due import Due, is_trip_unrecorded, unoffered
from redproof.sweep.investigate import investigate
from redproof.sweep.lease import Interrupted, Keeper
from redproof.sweep.levels import promotion
from redproof.sweep.offers import offer
from redproof.sweep.readings import storable
from redproof.sweep.reruns import rerun
from redproof.sweep.session import Session


def act(session: Session, due: Due, lease_seconds: float) -> None:
    keeper = Keeper(session.memory, lease_seconds, session.watcher)
    try:
        with keeper.keeping():
            if session.promotion.level == "L2" or session.promotion.tripped:
                _with_the_chain(session, due, keeper)
            elif due.entries:
                investigate(session, due.entries, keeper)
    except Interrupted as interruption:
        session.problems.append(str(interruption))
    except RedproofError as error:
        session.problems.append(storable(str(error), 500))


def _with_the_chain(session: Session, due: Due, keeper: Keeper) -> None:
    git, memory = session.git, session.memory
    rerun(session, due.reruns)
    if due.contains:
        contain(session, due.contains)
    if session.stage == "look":
        return
    fetch_tip(git, session.branch)  # a fresh clone may lack the commit that a chain failed on
    if session.stage != "record":
        _carry_on(session, due, keeper)
    for chain in unoffered(session.watch(), list_progress(memory)):
        sync(memory)  # the record comes first; and somebody may have paused us, or taken over
        keeper.check()
        offer(session, chain)
    if session.stage != "record":
        _note_a_trip(session, keeper)


def _carry_on(session: Session, due: Due, keeper: Keeper) -> None:
    git = session.git
    # With work unfinished and none due, its last try has died too: that is recorded as a crash.
    if due.entries or all(work.done for work in session.watch().work.values()):
        _drop_what_starts_again(session)
    resume(git, git.root, keeper, only_died=True)
    if due.entries:
        investigate(session, due.entries, keeper)
    # Only now, so that a new failure has had its chance to end a cooldown.
    resume(git, git.root, keeper)


def _note_a_trip(session: Session, keeper: Keeper) -> None:
    git, memory = session.git, session.memory
    note_remediations(memory)
    session.promotion = promotion(memory, session.now)
    if is_trip_unrecorded(session):
        # The chain's first step writes the record, tells the owner and runs nothing.
        request = Request(
            command=session.loop or "true",
            good="HEAD",
            revision="HEAD",
            withhold_tokens=True,
            swept=True,
        )
        heal(git, git.root, request, "The breaker tripped, and the sweeper is back at L1.", keeper)
        session.actions.append("Recorded the breaker's trip.")


def _drop_what_starts_again(session: Session) -> None:
    """A dead beat's chain that delivered nothing leaves the one record to its successor."""
    for chain in list_progress(session.memory):
        ours = chain.is_swept and not chain.incident.continues and chain.step not in REPEATABLE
        if ours and has_died(session.memory, chain):
            drop_progress(session.memory, chain.incident.id)
