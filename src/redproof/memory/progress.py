"""Chains in progress, saved after each step so that another process can carry them on."""

import json
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from redproof.errors import BadInput
from redproof.memory.files import Busy, file_name, read_versioned
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.model.repair import Approval, Attempt, RedState, Verification
from redproof.model.request import Request
from redproof.redact import redact, redact_fields, redactor

FORMAT_VERSION = 1
# These quote the project's own files, which git keeps beside this one, and redacted they could not
# be applied or run again. The file is its owner's alone.
_PATCHES = ("patch", "accepted")
_EXACT = (*_PATCHES, "tests", "folder")

# These run no patch and ask nobody, so any process, on any machine, may do them again.
REPEATABLE = ("deliver", "immunise", "remember")

State = Literal["running", "awaiting-review", "cooldown", "done"]


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    incident: Incident
    state: State = "running"
    step: str = ""
    diagnosis: Diagnosis | None = None
    branch: str | None = None
    tip: str | None = None  # of the branch, as it was delivered
    deadline: datetime | None = None
    request: Request | None = None
    red: RedState | None = None
    secret_files: tuple[str, ...] = ()  # those whose uncommitted changes hold a secret
    staged: tuple[str, ...] = ()  # the new files of the red state that were in the index
    beside: tuple[str, ...] = ()  # the symptoms of the same run's other failures
    decision: Decision | None = None
    approval: Approval | None = None
    author: str | None = None  # the person whose own fix this is
    attempts: tuple[Attempt, ...] = ()
    declined: dict[str, str] = {}  # why each kind of attempt offered no diff
    verification: Verification | None = None
    delivered: datetime | None = None

    @property
    def is_swept(self) -> bool:
        """Whether the sweeper started it, or a chain that it continues."""
        return bool(self.request and self.request.swept)

    @property
    def fix(self) -> Attempt | None:
        """The attempt that nothing has failed or denied."""
        last = self.attempts[-1] if self.attempts else None
        return None if not last or last.problems or self.incident.stop_reason == "fence" else last

    @property
    def patch(self) -> str | None:
        """The best patch there is: the standing fix, or else the one that proved the cause."""
        return self.fix.patch if self.fix else self.diagnosis.patch if self.diagnosis else None


def save_progress(memory: Memory, progress: Progress) -> None:
    plain = msgspec.to_builtins(progress)
    stored = redact_fields(plain, mask=redactor())
    given = progress.diagnosis.command if progress.diagnosis else ""
    # A loop is the command and the names of tests. A secret in the command is never kept.
    names: tuple[str, ...] = (*_EXACT, "loop") if redact(given) == given else _EXACT
    if any(path in patch for patch in _patches(progress) for path in progress.secret_files):
        names = tuple(name for name in names if name not in _PATCHES)  # git has no copy of that
    for part in ("diagnosis", "red", "approval"):
        _keep_exact(stored[part], plain[part], names)
    _keep_exact(stored, plain, ("secret_files", "staged"))
    for kept, attempt in zip(stored["attempts"], progress.attempts, strict=True):
        if "patch" in names and attempt.failed_at in (None, "radius"):  # others are only shown
            kept["patch"] = attempt.patch
    memory.write_state(_name(progress.incident.id), json.dumps(stored).encode())


def drop_progress(memory: Memory, incident_id: str) -> None:
    """Forget a chain that found nothing to record."""
    memory.delete_state(_name(incident_id))


def load_progress(memory: Memory, incident_id: str) -> Progress | None:
    return _load(memory, _name(incident_id))


def progress_path(memory: Memory, incident_id: str) -> Path:
    return memory.private / _name(incident_id)


def list_progress(memory: Memory) -> list[Progress]:
    """Every saved chain, finished ones too, oldest first."""
    return [found for name in memory.list_state("chains") if (found := _load(memory, name))]


def hold(memory: Memory, incident_id: str) -> AbstractContextManager[None]:
    """Own a chain until the block ends or the process dies. Raises `Busy` if another does.

    Take it before the first save, and load the chain again once you have it.
    """
    return memory.lock(f"chain-{incident_id}", seconds=1)  # outlasts a look by `is_held`


def is_held(memory: Memory, incident_id: str) -> bool:
    try:
        with memory.lock(f"chain-{incident_id}", seconds=0):
            return False
    except Busy:
        return True


def has_died(memory: Memory, progress: Progress) -> bool:
    """Whether a chain was left running by a process that is gone."""
    if progress.state != "running" or is_held(memory, progress.incident.id):
        return False
    latest = load_progress(memory, progress.incident.id)  # it may have just finished
    return latest is not None and latest.state == "running"


def _name(incident_id: str) -> str:
    return f"chains/{file_name(incident_id)}.json"


def _patches(progress: Progress) -> list[str]:
    proven = progress.diagnosis and progress.diagnosis.patch
    return [proven or "", *(attempt.patch for attempt in progress.attempts)]


def _keep_exact(stored: Any, plain: Any, names: tuple[str, ...]) -> None:
    if plain:
        stored.update({name: plain[name] for name in names if name in plain})
        for item, original in zip(stored.get("others", ()), plain.get("others", ()), strict=True):
            _keep_exact(item, original, names)


def _load(memory: Memory, name: str) -> Progress | None:
    data = memory.read_state(name)
    if data is None:
        return None
    path = memory.private / name
    try:
        progress = read_versioned(data, Progress, FORMAT_VERSION, str(path))
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise BadInput(f"{path} is damaged: {error}.", "Delete it to drop that chain.") from None
    request = progress.request
    if request and request.revision and "swept" not in json.loads(data)["request"]:
        # Before these fields were stored, only the sweeper named a revision.
        return replace(progress, request=replace(request, swept=True, withhold_tokens=True))
    return progress
