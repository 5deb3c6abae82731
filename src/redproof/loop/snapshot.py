"""The red state in a private repository, where it stays as it is while its owner works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.git.trees import tree_of
from redproof.loop.repository import create_private
from redproof.loop.scratch import scratch_folder
from redproof.loop.working_tree import WorkingTree, record_working_tree
from redproof.memory.states import restore_state
from redproof.memory.store import Memory
from redproof.model.repair import RedState


@dataclass
class Snapshot:
    user: Git  # read, never written
    git: Git  # the private repository
    commit: str
    folder: str  # where the loop runs, from the top of the tree
    tree: str | None = None  # None: that of the user's files, uncommitted changes included
    is_of_commit: bool = False  # it never was the user's tree

    @classmethod
    @contextmanager
    def take(cls, user: Git, cwd: Path, revision: str | None = None) -> Iterator["Snapshot"]:
        """With `revision`, the working tree lends only what git ignores, such as packages."""
        commit = user.commit(revision or "HEAD")
        folder = "/".join(cwd.resolve().relative_to(user.root.resolve()).parts)
        with _private_repository(user, commit) as git:
            tree = tree_of(git, commit) if revision else None
            yield cls(user, git, commit, folder, tree, is_of_commit=bool(revision))

    @classmethod
    @contextmanager
    def restore(cls, user: Git, memory: Memory, red: RedState) -> Iterator["Snapshot"]:
        """Its `red` is another than the stored one if a file that was not stored has changed."""
        gone = BadInput(
            f"The files that failed, on commit {red.commit[:10]}, are no longer in this clone.",
            "Fetch that commit, or run `redproof heal` again where it fails.",
        )
        if not user.find_commit(red.commit):
            raise gone
        with _private_repository(user, red.commit) as git:
            snapshot = cls(user, git, red.commit, red.folder)
            snapshot.tree = restore_state(git, memory, red, lambda: snapshot.working_tree.tree)
            if snapshot.tree is None:
                raise gone
            yield snapshot

    @cached_property
    def working_tree(self) -> WorkingTree:
        return record_working_tree(self.user, self.git, self.commit)

    @cached_property
    def red(self) -> RedState:
        tree = self.tree or self.working_tree.tree
        dirty = tree != tree_of(self.git, self.commit)
        return RedState(commit=self.commit, tree=tree, dirty=dirty, folder=self.folder)


@contextmanager
def _private_repository(user: Git, head: str) -> Iterator[Git]:
    with scratch_folder() as folder:
        yield create_private(user, folder / "repository", head)
