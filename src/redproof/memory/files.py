"""Writes that survive a crash, and locks that die with their process."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from redproof.errors import BadInput, RedproofError

T = TypeVar("T")

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}(?<!\.)", re.ASCII)


class Busy(RedproofError):
    """Another live process holds the lock."""


@contextmanager
def lock(path: Path, seconds: float, what: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    held = FileLock(path)
    try:
        held.acquire(timeout=seconds, poll_interval=0.02)
    except Timeout:
        raise Busy(f"Another redproof is using {what}.", "Try again when it has ended.") from None
    try:
        yield
    finally:
        held.release()


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def read_versioned(data: bytes, kind: type[T], latest: int, what: str) -> T:
    """The version is read first: a later format may have any shape, and is not damage."""
    stored = json.loads(data)
    version = stored.get("version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > latest:
        raise BadInput(f"{what} was saved by a later redproof.", "Upgrade redproof.")
    return msgspec.convert(stored, kind)


def sync_folder(folder: Path) -> None:
    """Make a new name durable. Windows cannot open a folder, and does not need to."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def file_name(text: str) -> str:
    """One safe path component for any id, different for different ids."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', text)[:60]}-{digest}"
