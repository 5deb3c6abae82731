"""What `redproof run` records: in this clone, and in a CI job's log, where the sweeper reads it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import msgspec

from redproof.git.command import Git
from redproof.memory.files import read_versioned
from redproof.memory.store import Memory
from redproof.model.moment import timestamp, utc_now
from redproof.model.quarantine import FORMAT_VERSION, Retried, Sighted
from redproof.redact import redact

STATE = "flakes.json"
RELEASE = "release"  # in the journal
MAX_KEPT = 500
MAX_IN_A_LOG, MAX_ERRORS = 50, 10

_MARK = f"redproof-retried-v{FORMAT_VERSION}"
_LINE = re.compile(rf"{_MARK} (\{{.{{0,10000}}\}})".encode())


class _Stored(msgspec.Struct):
    version: int
    flakes: list[Sighted]


def keep(git: Git, failed: Sequence[Retried], commands: Mapping[str, str], folder: str) -> None:
    """`commands` holds the line with which each test passed."""
    if flakes := [each for each in failed if each.passed]:
        memory, ts, commit = Memory.open(git), timestamp(utc_now()), git.find_commit("HEAD")
        new = [
            Sighted(
                test=each.test,
                errors=each.errors,
                ts=ts,
                commit=commit or "",
                command=redact(commands[each.test]),
                folder=folder,
            )
            for each in flakes
        ]
        with memory.lock("flakes"):
            stored = _Stored(FORMAT_VERSION, [*seen_here(memory), *new][-MAX_KEPT:])
            memory.write_state(STATE, msgspec.json.encode(stored))


def seen_here(memory: Memory) -> list[Sighted]:
    """Oldest first. Damaged evidence is none, and the next flake writes over it."""
    with suppress(ValueError, RecursionError, msgspec.ValidationError):
        return read_versioned(
            memory.read_state(STATE) or b"", _Stored, FORMAT_VERSION, STATE
        ).flakes
    return []


def since_release(memory: Memory, seen: Iterable[Sighted]) -> list[Sighted]:
    """What a test did before its fix was proven says nothing of it now."""
    decisions = (each for each in memory.journal() if each.action == RELEASE)
    released = {test: each.ts for each in decisions for test in each.subjects}
    return [each for each in seen if each.test not in released or each.ts > released[each.test]]


def log_line(test: Retried) -> str:
    kept = msgspec.structs.replace(test, errors=test.errors[:MAX_ERRORS])
    return f"{_MARK} {msgspec.json.encode(kept).decode()}"


def in_log(log: bytes) -> list[Retried]:
    """Anything in the job may have printed these, so their text is not to be trusted."""
    found: list[Retried] = []
    for record in _LINE.findall(log)[:MAX_IN_A_LOG]:
        with suppress(ValueError, RecursionError, msgspec.MsgspecError):
            found.append(msgspec.json.decode(record, type=Retried))
    return found
