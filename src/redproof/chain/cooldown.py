"""End a cooldown: by a new failure inside it, or with a run of the loop once it is over."""

from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from redproof.chain.attempts import verifier_for
from redproof.chain.case import Case, failure_of, stop
from redproof.chain.delivery import is_disturbed_by
from redproof.chain.handled import Handled
from redproof.chain.since import is_merged
from redproof.chain.steps import advance, failed
from redproof.git.patches import apply_diff
from redproof.git.trees import tree_of
from redproof.memory.files import Busy
from redproof.memory.origins import is_our_own
from redproof.memory.progress import Progress, hold, is_held, list_progress, load_progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.journal import is_chains_child
from redproof.model.moment import parse_time, utc_now
from redproof.model.request import Notice
from redproof.repair.verify import Unverifiable
from redproof.replay.again import swept_request


def end_due_cooldowns(case: Case) -> list[Handled]:
    """Those of this clone's own repairs. The sweeper's end in a beat, or with `resume`."""
    ended = []
    for listed in list_progress(case.memory):
        if listed.is_swept or not _is_due(case, listed):
            continue
        with suppress(Busy), hold(case.memory, listed.incident.id):
            latest = load_progress(case.memory, listed.incident.id)
            if latest and (result := end_if_due(case, latest)):
                ended.append(result)
    return ended


def end_if_due(case: Case, progress: Progress) -> Handled | None:
    """None if it goes on, or cannot be ended here. The caller holds the chain."""
    if not _is_due(case, progress) or is_chains_child():
        return None
    case = case.where_it_ran(progress)
    runnable = _as_it_may_run(case, progress)
    if runnable is None or not case.git.find_commit(failure_of(progress)[1].commit):
        return None
    # It stays in cooldown until the run has ended, so that an interruption loses nothing.
    over = replace(progress, state="running", step="immunise")
    try:
        over = _after_a_run(case, runnable, over)
    except Unverifiable as error:
        over = stop(over, "unverified", f"At the end of its cooldown: {error}")
    except Exception as error:
        over = failed(replace(over, step="end the cooldown"), error)
    return advance(case, over)


def void_cooldowns(case: Case, incident_id: str, diagnosis: Diagnosis, seen: datetime) -> None:
    """A new failure leaves every fix that is cooling down unverified."""
    said = f"A new failure, {incident_id}, came inside its cooldown, so the fix is not verified."
    for other in list_progress(case.memory):
        if not is_disturbed_by(case, other, diagnosis, seen):
            continue
        with suppress(Busy), hold(case.memory, other.incident.id):
            latest = load_progress(case.memory, other.incident.id)
            if latest and latest.state == "cooldown":
                advance(case.where_it_ran(latest), stop(latest, "new-failure", said))
                case.watcher.found(
                    Notice(f"This leaves {other.incident.id}, in cooldown, unverified.")
                )


def _is_due(case: Case, progress: Progress) -> bool:
    """Not while a failure from inside the cooldown is being diagnosed: it may prove to be new."""
    deadline = progress.deadline
    if progress.state != "cooldown" or deadline is None or utc_now() < deadline:
        return False
    return not any(
        other.state == "running"
        and other.step in ("diagnose", "classify")
        and (parse_time(other.incident.ts) or deadline) < deadline
        and is_held(case.memory, other.incident.id)
        for other in list_progress(case.memory)
    )


def _as_it_may_run(case: Case, progress: Progress) -> Progress | None:
    """A stored loop may have come from the state branch, so the sweeper makes its own again."""
    diagnosis = failure_of(progress)[0]
    if progress.is_swept and (
        own := swept_request(case.git, case.settings, progress.request, diagnosis)
    ):
        diagnosis = replace(diagnosis, loop=own.command, command=own.command)
        return replace(progress, diagnosis=diagnosis, request=own)
    return progress if is_our_own(case.memory, progress) else None


def _after_a_run(case: Case, runnable: Progress, over: Progress) -> Progress:
    """Once the fix is merged, the loop runs on HEAD; until then, on the fix as it was verified."""
    assert over.verification, "only a verified fix cools down"
    head = case.git.commit("HEAD") if is_merged(case.git, runnable) else None
    where = f"on {head[:10]}" if head else "with the fix"
    with case.holding(failure_of(over)[1]) as held, verifier_for(held, runnable) as verifier:
        git, patch = held.private, over.attempts[-1].patch
        tree = tree_of(git, head) if head else apply_diff(git, held.red.tree, patch)
        problem = verifier.problem_after_cooldown(tree, head, where)
        checks = (*over.verification.checks, *verifier.checks)
    over = replace(over, verification=replace(over.verification, checks=checks))
    return stop(over, "new-failure", f"{problem} The fix is not verified.") if problem else over
