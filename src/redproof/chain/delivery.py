"""Deliver a verified fix under the breaker, cool it down, and immunise."""

from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from redproof.chain.breaker import breaker_status, ledger_path, reserve
from redproof.chain.case import Case, failure_of, noted, stop
from redproof.chain.fix_key import fix_key
from redproof.chain.since import is_merged
from redproof.errors import Denied
from redproof.fence import Fence
from redproof.git.patches import apply_diff
from redproof.memory.origins import note_origin
from redproof.memory.progress import Progress, list_progress, progress_path, save_progress
from redproof.memory.state_branch import transact
from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import CHAIN, by_person
from redproof.model.moment import utc_now
from redproof.redact import redact
from redproof.repair.deliver import branch_name, deliver, has_branch
from redproof.repair.immunise import immunisation

_CUT_SHORT = ("breaker", "unreadable-memory", "error", "crash", "duplicate")


def deliver_step(case: Case, progress: Progress) -> Progress:
    """Safe to run again after a crash at any point."""
    red, incident = failure_of(progress)[1], progress.incident
    kept = progress.verification and progress.verification.kept
    branch = progress.branch or branch_name(case.git, incident.id)
    if Fence.load(case.git, red.commit).deny_command(f"git push origin {branch}"):
        raise Denied(f"The branch {branch} is fenced, so the fix was not delivered.")
    with case.memory.lock("deliveries"):
        tree = apply_diff(case.private, red.tree, progress.attempts[-1].patch)
        claim = partial(_claim, case, progress, branch)
        written = (ledger_path(case.memory), progress_path(case.memory, incident.id))
        # With a state branch the place counts only once it is pushed: other runners want it too.
        if refused := transact(case.memory, claim, undo=written):
            return refused
        deliver(case.git, case.private, red, tree, incident, branch, kept or ())
    case.watcher.found(f"Delivered on the branch {branch}.")
    now, wait = utc_now(), timedelta(minutes=case.settings.verify.cooldown_minutes)
    return replace(
        noted(progress, fixed_by=CHAIN, branch=branch, gated_on=f"Whether to merge {branch}."),
        state="cooldown" if wait else "running",
        step="immunise",
        branch=branch,
        tip=case.git.commit(f"refs/heads/{branch}"),
        delivered=now,
        deadline=now + wait,
    )


def immunise_step(case: Case, progress: Progress) -> Progress:
    assert progress.verification, "nothing is immunised that was not verified"
    came_back = progress.incident.classification == "known"
    guard = immunisation(failure_of(progress)[0], progress.verification, came_back=came_back)
    if progress.author:
        progress = noted(progress, fixed_by=by_person(progress.author), gated_on="")
    progress = noted(progress, fix_key=fix_key(case, progress))
    progress = noted(progress, verified=True, immunisation=guard, outcome="fixed")
    return replace(progress, step="remember")


def on_offer(case: Case, progress: Progress) -> Progress | None:
    """The chain whose branch already holds a fix for this very failure, and is not merged yet."""
    diagnosis, red = failure_of(progress)
    for other in reversed(list_progress(case.memory)):
        if not (other.diagnosis and other.red and _same_break(other.diagnosis, diagnosis)):
            continue
        # With no commit to blame, only the commit below the work tells one occasion from another.
        if (diagnosis.commit or other.red.commit == red.commit) and _unmerged(case, other):
            return other
    return None


def in_review(case: Case, progress: Progress) -> Progress | None:
    """The chain whose own fix for this very failure awaits a verdict."""
    diagnosis, red = failure_of(progress)
    for other in list_progress(case.memory):
        waits = other.state == "awaiting-review" and not other.author
        if (
            waits
            and (diagnosis.commit or other.red == red)
            and other.diagnosis
            and _same_break(other.diagnosis, diagnosis)
        ):
            return other
    return None


def swept_before(case: Case, progress: Progress) -> Progress | None:
    """The sweeper takes up each break once, whichever runner did and whatever came of it."""
    if not progress.is_swept or progress.incident.continues:
        return None
    diagnosis, red = failure_of(progress)
    for other in reversed(list_progress(case.memory)):
        settled = other.state != "running" or other.branch
        if other.incident.id == progress.incident.id or not (other.is_swept and settled):
            continue
        if not other.diagnosis or other.incident.stop_reason in _CUT_SHORT:
            continue
        seen = other.red == red and other.diagnosis.symptom == redact(diagnosis.symptom)
        if seen or _same_break(other.diagnosis, diagnosis):
            return other
    return None


def is_disturbed_by(case: Case, chain: Progress, diagnosis: Diagnosis, seen: datetime) -> bool:
    """Whether a failure that was first looked at at `seen` is a new one inside a cooldown."""
    if chain.state != "cooldown" or not chain.diagnosis or not chain.verification:
        return False
    if not (chain.delivered and chain.deadline and chain.delivered <= seen < chain.deadline):
        return False
    symptom, failing = redact(diagnosis.symptom), set(chain.verification.still_failing)
    if symptom in chain.beside or (diagnosis.tests and failing.issuperset(diagnosis.tests)):
        return False
    still_red = symptom == chain.diagnosis.symptom and diagnosis.status != "proven"
    return not ((still_red or _same_break(chain.diagnosis, diagnosis)) and _unmerged(case, chain))


def _claim(case: Case, progress: Progress, branch: str) -> Progress | None:
    if not has_branch(case.git, branch) and (refused := _take_place(case, progress)):
        return refused
    save_progress(case.memory, replace(progress, branch=branch))
    if progress.branch is None:  # or another process made this chain, perhaps elsewhere
        note_origin(case.memory, progress.incident.id)
    return None


def _take_place(case: Case, progress: Progress) -> Progress | None:
    """Reserve a place under the breaker, or give the stop that says why there is none."""
    if not breaker_status(case.memory).tripped and (
        other := on_offer(case, progress) or _delivered_elsewhere(case, progress)
    ):
        said = f"{other.incident.id} has already delivered a fix for this, on {other.branch}."
        return stop(progress, "duplicate", said)
    if reserve(case.memory, progress.incident.id):
        return None
    status = breaker_status(case.memory)
    if status.tripped:
        return stop(progress, "breaker", f"The verified fix was not delivered. {status.reason}")
    said = "The verified fix was not delivered: the incident file could hide a remediation."
    return stop(progress, "unreadable-memory", said)


def _delivered_elsewhere(case: Case, progress: Progress) -> Progress | None:
    other = swept_before(case, progress)
    return other if other and other.branch else None


def _same_break(first: Diagnosis, second: Diagnosis) -> bool:
    """The same cause from another commit was fixed in between, and has come back."""
    same_cause = first.cause_key is not None and first.cause_key == second.cause_key
    same_origin = first.commit == second.commit and (first.commit or first.patch == second.patch)
    return same_cause and bool(same_origin)


def _unmerged(case: Case, chain: Progress) -> bool:
    is_there = chain.branch is not None and has_branch(case.git, chain.branch)
    return is_there and not is_merged(case.git, chain)
