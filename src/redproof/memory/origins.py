"""What only this clone knows of a chain. Unlike the chain's own file, it is never shared."""

import json
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from redproof.memory import state_branch
from redproof.memory.files import file_name, read_versioned
from redproof.memory.jsonl import fingerprint
from redproof.memory.progress import Progress, load_progress
from redproof.memory.store import Memory

FORMAT_VERSION = 1


class Recheck(msgspec.Struct, frozen=True, kw_only=True):
    """What a stopped failure's loop gave on a later commit."""

    at: str
    verdict: str  # red, green or other
    cured_by: str | None = None  # the commit that turned it green


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    worktree: str | None = None  # where the chain ran
    runs: str | None = None  # the fingerprint of all that it would run
    recheck: Recheck | None = None


def origin_of(memory: Memory, incident_id: str) -> Origin:
    with suppress(ValueError, msgspec.ValidationError):
        data = memory.read_state(_name(incident_id)) or b"{}"
        return read_versioned(data, Origin, FORMAT_VERSION, _name(incident_id))
    return Origin()


def note_origin(memory: Memory, incident_id: str) -> None:
    """This worktree has just saved the chain."""
    saved = load_progress(memory, incident_id)
    origin = Origin(worktree=str(memory.root), runs=_runs(saved) if saved else None)
    _save(memory, incident_id, origin)


def note_recheck(memory: Memory, incident_id: str, recheck: Recheck) -> None:
    _save(memory, incident_id, replace(origin_of(memory, incident_id), recheck=recheck))


def drop_origin(memory: Memory, incident_id: str) -> None:
    memory.delete_state(_name(incident_id))


def is_our_own(memory: Memory, progress: Progress) -> bool:
    """Whether its loop may run unasked. Whoever can push to a state branch can alter a chain."""
    if not state_branch.was_used(memory):
        return True
    return origin_of(memory, progress.incident.id).runs == _runs(progress)


def _runs(progress: Progress) -> str:
    diagnosis = progress.diagnosis
    lines = (diagnosis.loop, diagnosis.command) if diagnosis else ()
    fixes = [attempt.patch for attempt in progress.attempts[-1:] if progress.branch]
    return fingerprint(msgspec.to_builtins([lines, fixes, progress.request, progress.red]))


def _save(memory: Memory, incident_id: str, origin: Origin) -> None:
    memory.write_state(_name(incident_id), json.dumps(msgspec.to_builtins(origin)).encode())


def _name(incident_id: str) -> str:
    return f"origins/{file_name(incident_id)}.json"
