"""State that a job which may not push hands to one which may.

The first job runs the project's code, so the second trusts nothing in the file.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from redproof.errors import BadInput, RedproofError
from redproof.git.command import Git
from redproof.memory import state_branch
from redproof.memory.files import write_atomically
from redproof.memory.remote import remote_name
from redproof.memory.state_branch import BRANCH, Changes
from redproof.memory.state_files import APPEND_ONLY, MAX_FILE_BYTES, is_carried, may_be_deleted
from redproof.memory.store import JOURNAL, Memory

VERSION = 1


class Refused(RedproofError):
    """Nothing of the file was taken."""


class Handover(msgspec.Struct):
    version: int
    base: str  # the commit of the state branch on which the work was done
    changes: Changes


@contextmanager
def handing_over(memory: Memory, file: Path) -> Iterator[None]:
    """Meanwhile the remote is a local copy of what this clone has fetched from it."""
    git = Git(memory.root)
    remote = remote_name(git)
    base = git.find_commit(f"refs/remotes/{remote}/{BRANCH}")
    if not (remote and base and state_branch.is_on(memory)):
        raise BadInput(
            f"This clone has not fetched {BRANCH}, or `state_branch` is off.",
            "Run the stage `look` first, then check out with `fetch-depth: 0`.",
        )
    address = git.text("config", f"remote.{remote}.url")
    with tempfile.TemporaryDirectory(prefix="redproof-remote-") as folder:
        git.run("clone", "--quiet", "--bare", "--shared", ".", folder)
        git.run("push", "--quiet", "--force", folder, f"refs/remotes/{remote}/*:refs/heads/*")
        git.run("config", f"remote.{remote}.url", folder)
        try:
            yield
            changes = state_branch.changes_since(memory, base)
        finally:
            git.run("config", f"remote.{remote}.url", address)
    write_atomically(file, msgspec.json.encode(Handover(VERSION, base, changes)))


def take(memory: Memory, file: Path) -> None:
    """Push what was handed over, all or nothing. Raises Refused."""
    try:
        with file.open("rb") as opened:
            given = msgspec.json.decode(opened.read(MAX_FILE_BYTES), type=Handover)
    except FileNotFoundError:
        raise Refused("The stage `prove` handed nothing over.", "Read that job's log.") from None
    except (OSError, msgspec.DecodeError):
        given = None
    if given is None or given.version != VERSION:
        raise Refused(f"{file.name} is not what the stage `prove` of this redproof writes.")
    git = Git(memory.root)

    def check(tip: str) -> None:
        # The breaker's count was taken on that state, and holds for no other.
        if tip != given.base:
            raise Refused(f"{BRANCH} moved while the stage `prove` ran, so its work was dropped.")
        for name, data in given.changes.items():
            if not may_change(name, git.read(tip, name) if name in APPEND_ONLY else None, data):
                raise Refused(f"The stage `prove` may not change {name[:100]!r} in this way.")

    state_branch.push_changes(memory, given.changes, check)


def may_change(name: str, before: bytes | None, after: bytes | None) -> bool:
    """The journal holds people's decisions, which no job makes."""
    if not is_carried(name) or name == JOURNAL:
        return False
    if after is None:
        return may_be_deleted(name)
    return name not in APPEND_ONLY or after.startswith(before or b"")
