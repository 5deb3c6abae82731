"""Start a chain for each failure of a command: breaker, prove, contain, diagnose, and onward."""

import dataclasses
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.chain.breaker import breaker_status, note_remediations
from redproof.chain.case import Case, noted, stop
from redproof.chain.cooldown import end_due_cooldowns, void_cooldowns
from redproof.chain.delivery import in_review, on_offer, swept_before
from redproof.chain.handled import Handled, hand_over, hand_over_again, status
from redproof.chain.lineage import lineage_of
from redproof.chain.repeats import folded, standing_stop
from redproof.chain.steps import advance, begin, failed, take_steps, told_if_interrupted
from redproof.chain.uncommitted import staged_files
from redproof.diagnose.engine import checked, diagnose_snapshot
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.memory.files import Busy
from redproof.memory.origins import drop_origin
from redproof.memory.progress import (
    Progress,
    drop_progress,
    has_died,
    hold,
    list_progress,
    load_progress,
)
from redproof.memory.states import store_state
from redproof.model.incident import Incident
from redproof.model.journal import require_person
from redproof.model.moment import utc_now
from redproof.model.request import Notice, Request, Watcher
from redproof.redact import redact

__all__ = ["Handled", "heal"]


def heal(
    git: Git, cwd: Path, request: Request, symptom: str, watcher: Watcher, contained: str = ""
) -> list[Handled]:
    """One result for each independent failure; none if the command is green.

    `contained` says what the caller stopped because of the failure, and how to undo that.
    """
    case, started = Case.open(git, cwd, watcher), utc_now()
    resolved = replace(checked(git, request), reuse=True)
    if not request.swept:
        for ended in end_due_cooldowns(case):
            watcher.found(
                Notice(f"The cooldown of {ended.incident.id} is over. {ended.cooldown_ending}")
            )
        _drop_interrupted(case, request)
    incident = records.with_containment(records.opened(request.command, symptom), contained)
    first = Progress(incident=incident, step="diagnose", request=request)
    with ExitStack() as held:
        held.enter_context(hold(case.memory, first.incident.id))
        note_remediations(case.memory)
        if (breaker := breaker_status(case.memory)).tripped:
            latest = ", ".join(breaker.remediations[-breaker.limit :])
            said = f"{breaker.reason} The latest: {latest}." if latest else breaker.reason
            return [advance(case, stop(first, "breaker", said))]
        begin(case, first)
        try:
            with told_if_interrupted(case, first.incident.id):
                snapshot = held.enter_context(
                    Snapshot.take(git, request.folder(git.root, cwd), request.revision)
                )
                case = dataclasses.replace(case, snapshot=snapshot)
                chains = _diagnosed(case, snapshot, first, resolved)
        except BadInput:
            _drop(case, first)
            raise
        except Exception as error:
            return [advance(case, failed(first, error))]
        if not chains:
            _drop(case, first)
        for chain in chains[1:]:
            held.enter_context(hold(case.memory, chain.incident.id))
        for chain in chains:  # all of them at once, so that a crash in one loses no other
            begin(case, chain)
        return [_carry_on(case, chain, started) for chain in chains]


def _drop_interrupted(case: Case, request: Request) -> None:
    """A diagnosis of this command that was cut short has nothing to record that this one lacks."""
    for chain in list_progress(case.memory):
        is_same = chain.step == "diagnose" and chain.incident.loop == redact(request.command)
        if is_same and not chain.is_swept and has_died(case.memory, chain):
            _drop(case, chain)


def _drop(case: Case, chain: Progress) -> None:
    drop_progress(case.memory, chain.incident.id)
    drop_origin(case.memory, chain.incident.id)


def _diagnosed(case: Case, snapshot: Snapshot, first: Progress, request: Request) -> list[Progress]:
    red = snapshot.red
    found = diagnose_snapshot(snapshot, request, case.settings, case.watcher)
    if found.status == "green":
        return []
    secret_files = store_state(snapshot.git, case.memory, red)
    staged = staged_files(case.git, snapshot.git, red)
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
            staged=staged,
            beside=tuple(other.symptom for other in diagnoses if other is not diagnosis),
        )
        for incident, diagnosis in zip(incidents, diagnoses, strict=True)
    ]


def _carry_on(case: Case, chain: Progress, started: datetime) -> Handled:
    diagnosis = chain.diagnosis
    assert diagnosis
    if earlier := swept_before(case, chain):
        return _repeated(case, chain, earlier)
    standing = None
    try:
        standing = None if chain.is_swept else standing_stop(case, chain)
        if not diagnosis.loop_built:
            tried = " ".join([*diagnosis.narrowed, diagnosis.would_prove or ""])
            chain = stop(chain, diagnosis.stop_reason or "no-loop", tried)
        elif taken_up := _taken_up(case, chain, standing):
            return taken_up
        else:
            void_cooldowns(case, (standing or chain.incident).id, diagnosis, started)
    except Exception as error:
        chain = failed(chain, error)
    ended = take_steps(case, noted(chain, continues=standing.id) if standing else chain)
    if standing and (same := folded(case, standing, ended)):
        with suppress(Busy), hold(case.memory, standing.id):
            _drop(case, chain)
            return hand_over_again(case, same)
    return hand_over(case, ended)


def _taken_up(case: Case, chain: Progress, standing: Incident | None) -> Handled | None:
    """The answer of an earlier chain that has a fix for this failure, delivered or in review."""
    offered = None if breaker_status(case.memory).tripped else on_offer(case, chain)
    if offered and offered.state != "running":
        return _repeated(case, chain, offered)
    if again := _review_again(case, chain):
        return again
    waiting = lineage_of(case.memory, standing.id).unfinished if standing else None
    if waiting and waiting.state == "awaiting-review":
        return _repeated(case, chain, waiting)
    return None


def _repeated(case: Case, chain: Progress, earlier: Progress) -> Handled:
    _drop(case, chain)
    return dataclasses.replace(status(case.where_it_ran(earlier), earlier), repeated=True)


def _review_again(case: Case, chain: Progress) -> Handled | None:
    """Ask again about a fix that waits, rather than queue its twin: a reviewer may be back."""
    waiting = in_review(case, chain)
    if waiting is None:
        return None
    require_person("start a repair")
    with suppress(Busy), hold(case.memory, waiting.incident.id):
        latest = load_progress(case.memory, waiting.incident.id)
        if latest and latest.state == "awaiting-review":
            _drop(case, chain)
            if chain.is_swept:  # it runs only the loop that it has just made from the settings
                latest = replace(latest, diagnosis=chain.diagnosis, request=chain.request)
            resumed = replace(noted(latest, gated_on=""), state="running")
            result = advance(case.where_it_ran(latest), resumed)
            return dataclasses.replace(result, repeated=result.state == "awaiting-review")
    return None
