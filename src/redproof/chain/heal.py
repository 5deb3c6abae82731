"""Start a chain for each failure of a command: breaker, prove, contain, diagnose, and onward."""

import dataclasses
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.chain.breaker import breaker_status, note_remediations
from redproof.chain.case import Case, noted, stop
from redproof.chain.delivery import in_review, is_disturbed_by, on_offer, swept_before
from redproof.chain.handled import Handled, status
from redproof.chain.steps import advance, failed
from redproof.diagnose.engine import checked, diagnose_snapshot
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.memory.files import Busy
from redproof.memory.progress import (
    Progress,
    drop_progress,
    hold,
    list_progress,
    load_progress,
    save_progress,
)
from redproof.memory.states import store_state
from redproof.model.diagnosis import Diagnosis
from redproof.model.journal import require_person
from redproof.model.moment import utc_now
from redproof.model.request import Request, Watcher

__all__ = ["Handled", "heal"]


def heal(
    git: Git, cwd: Path, request: Request, symptom: str, watcher: Watcher, contained: str = ""
) -> list[Handled]:
    """One result for each independent failure; none if the command is green.

    `contained` says what the caller stopped because of the failure, and how to undo that.
    """
    case, started = Case.open(git, cwd, watcher), utc_now()
    resolved = checked(git, request)
    incident = records.with_containment(records.opened(request.command, symptom), contained)
    first = Progress(incident=incident, step="diagnose", request=request)
    with ExitStack() as held:
        held.enter_context(hold(case.memory, first.incident.id))
        note_remediations(case.memory)
        if (breaker := breaker_status(case.memory)).tripped:
            latest = ", ".join(breaker.remediations[-breaker.limit :])
            said = f"{breaker.reason} The latest: {latest}." if latest else breaker.reason
            return [advance(case, stop(first, "breaker", said))]
        save_progress(case.memory, first)
        try:
            snapshot = held.enter_context(Snapshot.take(git, cwd, request.revision))
            case = dataclasses.replace(case, snapshot=snapshot)
            chains = _diagnosed(case, snapshot, first, resolved)
        except BadInput:
            drop_progress(case.memory, first.incident.id)
            raise
        except Exception as error:
            return [advance(case, failed(first, error))]
        if not chains:
            drop_progress(case.memory, first.incident.id)
        for chain in chains[1:]:
            held.enter_context(hold(case.memory, chain.incident.id))
        for chain in chains:  # all of them at once, so that a crash in one loses no other
            save_progress(case.memory, chain)
        return [_carry_on(case, chain, started) for chain in chains]


def _diagnosed(case: Case, snapshot: Snapshot, first: Progress, request: Request) -> list[Progress]:
    red = snapshot.red
    found = diagnose_snapshot(snapshot, request, case.settings, case.watcher)
    if found.status == "green":
        return []
    secret_files = store_state(snapshot.git, case.memory, red)
    diagnoses = [replace(found, others=()), *found.others]
    incidents = [first.incident, *(records.opened(request.command) for _ in found.others)]
    return [
        replace(
            first,
            incident=records.with_red_state(records.with_diagnosis(incident, diagnosis), red),
            step="classify",
            diagnosis=diagnosis,
            red=red,
            secret_files=secret_files,
            beside=tuple(other.symptom for other in diagnoses if other is not diagnosis),
        )
        for incident, diagnosis in zip(incidents, diagnoses, strict=True)
    ]


def _carry_on(case: Case, chain: Progress, started: datetime) -> Handled:
    diagnosis = chain.diagnosis
    assert diagnosis
    if earlier := swept_before(case, chain):
        return _repeated(case, chain, earlier)
    if not diagnosis.loop_built:
        tried = " ".join([*diagnosis.narrowed, diagnosis.would_prove or ""])
        return advance(case, stop(chain, diagnosis.stop_reason or "no-loop", tried))
    try:
        earlier = None if breaker_status(case.memory).tripped else on_offer(case, chain)
        if earlier and earlier.state != "running":
            return _repeated(case, chain, earlier)
        if again := _review_again(case, chain):
            return again
        _end_cooldowns(case, chain.incident.id, diagnosis, started)
    except Exception as error:
        chain = failed(chain, error)
    return advance(case, chain)


def _repeated(case: Case, chain: Progress, earlier: Progress) -> Handled:
    drop_progress(case.memory, chain.incident.id)
    return dataclasses.replace(status(case, earlier), repeated=True)


def _review_again(case: Case, chain: Progress) -> Handled | None:
    """Ask again about a fix that waits, rather than queue its twin: a reviewer may be back."""
    waiting = in_review(case, chain)
    if waiting is None:
        return None
    require_person("start a repair")
    with suppress(Busy), hold(case.memory, waiting.incident.id):
        latest = load_progress(case.memory, waiting.incident.id)
        if latest and latest.state == "awaiting-review":
            drop_progress(case.memory, chain.incident.id)
            if chain.is_swept:  # it runs only the loop that it has just made from the settings
                latest = replace(latest, diagnosis=chain.diagnosis, request=chain.request)
            result = advance(case, replace(noted(latest, gated_on=""), state="running"))
            return dataclasses.replace(result, repeated=result.state == "awaiting-review")
    return None


def _end_cooldowns(case: Case, incident_id: str, diagnosis: Diagnosis, seen: datetime) -> None:
    """A new failure leaves every fix that is cooling down unverified."""
    said = f"A new failure, {incident_id}, came inside its cooldown, so the fix is not verified."
    for other in list_progress(case.memory):
        if not is_disturbed_by(case, other, diagnosis, seen):
            continue
        with suppress(Busy), hold(case.memory, other.incident.id):
            latest = load_progress(case.memory, other.incident.id)
            if latest and latest.state == "cooldown":
                advance(case, stop(latest, "new-failure", said))
                case.watcher.found(f"This leaves {other.incident.id}, in cooldown, unverified.")
