"""Commits in a row, each with the files that it changed."""

from dataclasses import dataclass
from datetime import date

from redproof.git.command import Git
from redproof.git.trees import changed_entries
from redproof.loop.workspace import Workspace

# How many commits are listed at first when no green one is given.
MAX_COMMITS = 2000


@dataclass(frozen=True)
class Revision:
    commit: str  # for uncommitted changes, the commit under them
    tree: str
    parents: tuple[str, ...]
    paths: tuple[str, ...]
    time: int = 0  # when it was committed
    uncommitted: bool = False

    @property
    def day(self) -> date:
        return date.fromtimestamp(self.time)

    @property
    def id(self) -> str | None:
        return None if self.uncommitted else self.commit

    @property
    def name(self) -> str:
        return "the uncommitted changes" if self.uncommitted else self.commit[:10]


def main_line(workspace: Workspace, good: str | None, limit: int = MAX_COMMITS) -> list[Revision]:
    """Oldest first, from `good` to the red state. Side branches count as their merge."""
    line = line_between(workspace.git, good, workspace.head, limit)
    if workspace.dirty:
        changes = changed_entries(workspace.git, line[-1].tree, workspace.red.tree)
        paths = tuple(change.new_path for change in changes)
        line.append(
            Revision(workspace.head, workspace.red.tree, (workspace.head,), paths, uncommitted=True)
        )
    return line


def line_between(git: Git, start: str | None, end: str, limit: int = MAX_COMMITS) -> list[Revision]:
    """Oldest first. Of a longer line, the latest commits."""
    if start is None:
        return _log(git, f"--max-count={limit}", end)
    line = _log(git, f"--max-count={limit - 1}", f"{start}..{end}")
    # `start` may lie on a side branch, and then the line's own start is another commit.
    below = line[0].parents[:1] if line else (end,)
    return [first for commit in below for first in _log(git, "--max-count=1", commit)] + line


def is_ancestor(git: Git, commit: str, of: str) -> bool:
    return git.succeeds("merge-base", "--is-ancestor", commit, of)


def subject_of(git: Git, commit: str) -> str:
    return git.text("log", "-1", "--no-show-signature", "--format=%s", commit, "--")


def _log(git: Git, *selection: str) -> list[Revision]:
    options = ("--first-parent", "-m", "--name-only", "--no-renames", "--no-show-signature", "-z")
    output = git.text("log", *options, "--format=%x01%H %T %ct %P", *selection, "--")
    revisions = []
    for entry in f"\0{output}".split("\0\x01")[1:]:
        header, *paths = entry.split("\0")
        commit, tree, time, *parents = header.split()
        changed = tuple(path.removeprefix("\n") for path in paths if path.strip())
        revisions.append(Revision(commit, tree, tuple(parents), changed, int(time)))
    return revisions[::-1]
