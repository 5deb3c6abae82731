"""The uncommitted changes that an incident failed with, kept so that it can be repaired later.

They are in files and not under a ref, which would show in the user's log and could be pushed.
Each content is stored once. Secrets and bulky data are not stored: the working tree lends them.
"""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from redproof.git.command import Git
from redproof.git.trees import (
    GITLINK,
    Change,
    Entry,
    changed_entries,
    edit_tree,
    list_tree,
    read_blobs,
    tree_of,
    unpack,
    write_blob,
)
from redproof.memory.files import read_versioned
from redproof.memory.store import Memory
from redproof.model.repair import RedState
from redproof.redact import is_dotenv, redact
from redproof.text import decode

FORMAT_VERSION = 1
MAX_STATES = 20
MAX_STATE_BYTES = 4 << 20
MAX_STATE_FILES = 500

_BLOBS = "states/blobs"


class _Manifest(msgspec.Struct, kw_only=True):
    version: int = FORMAT_VERSION
    files: dict[str, Entry | None]  # how it differs from its commit; None is a deletion
    lent: str  # the blob that lists the paths which differ too, and are not stored


def store_state(git: Git, memory: Memory, red: RedState) -> tuple[str, ...]:
    """Gives the paths that were left out because they gained a secret."""
    if not red.dirty:
        return ()
    changes = changed_entries(git, red.commit, red.tree)
    files = {change.new_path: change.new for change in changes if not _has_blob(change.new)}
    small = _smallest(git, [change for change in changes if change.new_path not in files])
    secret = with_secrets(git, small)
    blobs = read_blobs(git, (c.new.oid for c in small if c.new and c.new_path not in secret))
    blobs = {oid: data for oid, data in blobs.items() if b"\0" not in data}  # it may hide a secret
    files |= {c.new_path: c.new for c in small if c.new and c.new.oid in blobs}
    lent = b"\0".join(os.fsencode(c.new_path) for c in changes if c.new_path not in files)
    manifest = _Manifest(files=files, lent=write_blob(git, lent))
    with memory.lock("states"):
        for oid, data in {**blobs, manifest.lent: lent}.items():
            if not (memory.private / _BLOBS / oid).exists():
                memory.write_state(f"{_BLOBS}/{oid}", data)
        memory.write_state(_name(red, "json"), json.dumps(msgspec.to_builtins(manifest)).encode())
        _prune(memory)
    return tuple(secret)


def restore_state(
    git: Git, memory: Memory, red: RedState, working_tree: Callable[[], str]
) -> str | None:
    """The red tree, made again in `git`. None if it is no longer stored.

    It is another tree than `red.tree` if a file that is lent has changed since.
    """
    if not red.dirty:
        return red.tree
    with memory.lock("states"):
        if objects := memory.read_state(_name(red, "pack")):  # the format before manifests
            unpack(git, objects)
            return red.tree
        manifest = _read(memory.private / _name(red, "json"))
        stored = [memory.private / _BLOBS / oid for oid in _oids(manifest)] if manifest else []
        if manifest is None or not all(path.is_file() for path in stored):
            return None
        git.run("hash-object", "-w", "--no-filters", *map(str, stored))
        listed = memory.read_state(f"{_BLOBS}/{manifest.lent}") or b""
    lent = [os.fsdecode(path) for path in listed.split(b"\0") if path]
    now = list_tree(git, working_tree()) if lent else {}
    edits = manifest.files | {path: now[path] for path in lent if path in now}
    return edit_tree(git, tree_of(git, red.commit), edits)


def with_secrets(git: Git, changes: Iterable[Change]) -> list[str]:
    """The paths of the changes that add a secret, or are to a file that is meant for secrets."""
    found = []
    changes = [change for change in changes if _has_blob(change.new)]
    sides = (side for change in changes for side in (change.old, change.new))
    blobs = read_blobs(git, (side.oid for side in sides if side and _has_blob(side)))
    for change in changes:
        old, new = (decode(blobs.get(s.oid, b"")) if s else "" for s in (change.old, change.new))
        lines, masked = new.split("\n"), redact(new).split("\n")
        added = set(lines).difference(masked, old.split("\n"))
        if added or is_dotenv(change.new_path):
            found.append(change.new_path)
    return found


def _has_blob(entry: Entry | None) -> bool:
    return entry is not None and entry.mode != GITLINK


def _smallest(git: Git, changes: list[Change]) -> list[Change]:
    """As many as a state may hold: edits of committed files, then new files, the smallest first."""
    wanted = "".join(f"{change.new.oid}\n" for change in changes if change.new).encode()
    sizes = map(int, git.run("cat-file", "--batch-check=%(objectsize)", stdin=wanted).split())
    ranked = sorted(zip(changes, sizes, strict=True), key=lambda pair: (not pair[0].old, pair[1]))
    kept, room = [], MAX_STATE_BYTES
    for change, size in ranked[:MAX_STATE_FILES]:
        if size <= room:
            kept.append(change)
            room -= size
    return kept


def _prune(memory: Memory) -> None:
    states = [path for path in (memory.private / "states").iterdir() if path.is_file()]
    states.sort(key=lambda path: path.stat().st_mtime_ns, reverse=True)
    for path in states[MAX_STATES:]:
        path.unlink()
    manifests = (_read(path) for path in states[:MAX_STATES] if path.suffix == ".json")
    needed = {oid for manifest in manifests if manifest for oid in _oids(manifest)}
    for path in (memory.private / _BLOBS).iterdir():
        if path.name not in needed:
            path.unlink()


def _oids(manifest: _Manifest) -> set[str]:
    return {manifest.lent, *(e.oid for e in manifest.files.values() if e and _has_blob(e))}


def _read(path: Path) -> _Manifest | None:
    with suppress(FileNotFoundError, ValueError, msgspec.ValidationError):
        return read_versioned(path.read_bytes(), _Manifest, FORMAT_VERSION, str(path))
    return None


def _name(red: RedState, suffix: str) -> str:
    return f"states/{red.commit}-{red.tree}.{suffix}"
