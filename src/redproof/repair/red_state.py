"""Keep the files that failed, so that a fix can be tried on them after the user has moved on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.loop.repository import create_private
from redproof.loop.scratch import scratch_folder
from redproof.loop.snapshot import take_snapshot
from redproof.memory.store import Memory
from redproof.model.repair import RedState


def capture(user: Git, cwd: Path) -> tuple[RedState, bytes]:
    """The working tree as it is, and the objects of it that no commit holds."""
    head = user.commit("HEAD")
    folder = "/".join(cwd.resolve().relative_to(user.root.resolve()).parts)
    with private_repository(user, head) as git:
        tree = take_snapshot(user, git, head).tree
        dirty = tree != _tree_of(git, head)
        objects = pack(git, tree, head) if dirty else b""
    return RedState(commit=head, tree=tree, dirty=dirty, folder=folder), objects


def committed(user: Git, commit: str, folder: str) -> RedState:
    return RedState(commit=commit, tree=_tree_of(user, commit), folder=folder)


def keep(memory: Memory, red: RedState, objects: bytes) -> None:
    """In a file and not under a ref, which would show in the user's log and could be pushed."""
    if red.dirty:
        memory.write_state(_name(red), objects)


def restore(memory: Memory, red: RedState, private: Git) -> None:
    objects = memory.read_state(_name(red)) if red.dirty else b""
    if objects is None or not private.find_commit(red.commit):
        raise BadInput(
            f"The files that failed, on commit {red.commit[:10]}, are no longer in this clone.",
            "Fetch that commit, or run `redproof heal` again where it fails.",
        )
    if objects:
        unpack(private, objects)


@contextmanager
def private_repository(user: Git, head: str) -> Iterator[Git]:
    with scratch_folder() as folder:
        yield create_private(user, folder / "repository", head)


def pack(git: Git, tree: str, commit: str) -> bytes:
    """The objects of `tree` that `commit` lacks."""
    wanted = f"{tree}\n^{_tree_of(git, commit)}\n".encode()
    return git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted)


def unpack(git: Git, objects: bytes) -> None:
    git.run("unpack-objects", "-q", stdin=objects)


def _tree_of(git: Git, commit: str) -> str:
    return git.text("rev-parse", f"{commit}^{{tree}}")


def _name(red: RedState) -> str:
    return f"states/{red.commit}-{red.tree}.pack"
