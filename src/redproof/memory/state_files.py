"""Which files the state branch carries, and where each lives in a clone."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redproof.memory.progress import REPEATABLE
from redproof.memory.state_merge import chain_of
from redproof.memory.store import INCIDENTS, JOURNAL, Memory
from redproof.redact import redact_fields

RUN_LOG = ".harness/loop-run-log.md"
SWEEP_REPORT = ".harness/ci-sweeper-report.md"
SWEEP_STATE = ".harness/ci-sweeper-state.md"
APPEND_ONLY = (INCIDENTS, JOURNAL, RUN_LOG)
PRIVATE = "state/"  # on the branch; in a clone, under `.git`
MAX_FILE_BYTES = 64 << 20

_NAME = r"[A-Za-z0-9_][\w.-]{0,120}"
_FOLDERS = ("chains", "leases", "tokens", "outbox")
# Whoever can push could put any path on the branch, so only these are ever written here.
_CARRIED = re.compile(
    "|".join(map(re.escape, (*APPEND_ONLY, SWEEP_REPORT, SWEEP_STATE)))
    + rf"|\.harness/incidents/{_NAME}/{_NAME}"
    + rf"|{PRIVATE}(?:breaker|sweeper|(?:{'|'.join(_FOLDERS)})/{_NAME})\.json",
    re.ASCII,
)


def is_carried(name: str) -> bool:
    return _CARRIED.fullmatch(name) is not None


def is_chain(name: str) -> bool:
    return name.startswith(f"{PRIVATE}chains/")


def is_ledger(name: str) -> bool:
    return name.startswith((f"{PRIVATE}breaker", f"{PRIVATE}tokens/", f"{PRIVATE}outbox/"))


def is_midway(name: str, data: bytes) -> bool:
    """A chain in a step that only its own process can finish. Elsewhere it would seem dead."""
    chain = chain_of(data) if is_chain(name) else {}
    return chain.get("state") == "running" and chain.get("step") not in REPEATABLE


def may_be_deleted(name: str) -> bool:
    """Any other file that a clone lacks was stashed, cleaned or never fetched."""
    return name.startswith((f"{PRIVATE}chains/", f"{PRIVATE}leases/"))


def local_path(memory: Memory, name: str) -> Path:
    if name.startswith(PRIVATE):
        return memory.private / name.removeprefix(PRIVATE)
    return memory.root / name


def local_files(memory: Memory, on_branch: dict[str, str]) -> dict[str, bytes]:
    """This clone's state, as it may be sent. `on_branch` has the blob ids of what already was."""
    files = {}
    for name, path in _candidates(memory):
        with suppress(FileNotFoundError):  # a chain that was dropped just now
            files[name] = path.read_bytes()
    for name in [name for name in files if is_chain(name)]:
        if is_blob(files[name], on_branch.get(name)):
            continue
        chain = chain_of(files[name])
        if not chain or (chain.get("red") or {}).get("dirty"):  # somebody's uncommitted work
            kept = f".harness/incidents/{Path(name).stem}/"
            files = {n: data for n, data in files.items() if n != name and not n.startswith(kept)}
        elif (redacted := redact_fields(chain)) != chain:
            files[name] = json.dumps(redacted).encode()
    return files


def is_blob(data: bytes | None, blob: str | None) -> bool:
    """Whether git would give `data` this id. A file that is absent has none."""
    if data is None or blob is None:
        return data is None and blob is None
    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", usedforsecurity=False)
    digest.update(b"blob %d\0%b" % (len(data), data))
    return digest.hexdigest() == blob


def _candidates(memory: Memory) -> Iterator[tuple[str, Path]]:
    harness = memory.root / ".harness"
    names = [
        path.relative_to(memory.root).as_posix()
        for path in (*harness.glob("*"), *harness.glob("incidents/*/*"))
    ]
    names += [f"{PRIVATE}{name}" for folder in _FOLDERS for name in memory.list_state(folder)]
    for name in filter(is_carried, (*names, f"{PRIVATE}breaker.json", f"{PRIVATE}sweeper.json")):
        path = local_path(memory, name)
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES:
            yield name, path
