"""Which commit the user had when an ignored file was last written."""

import os
from collections.abc import Iterable
from pathlib import Path

from redproof.git.trees import changed_entries
from redproof.loop.workspace import Workspace

_MAX_COMMITS = 2000


def commit_of_their_day(workspace: Workspace, names: Iterable[str]) -> str | None:
    """None if the code has not changed since. For files older than the history, its start."""
    git, root = workspace.git, workspace.twin.project.root
    written = _newest(
        root, (file for name in names for file in workspace.twin.contents(name).files)
    )

    def changed_since(old: str, new: str) -> bool:
        return _newest(root, (c.new_path for c in changed_entries(git, old, new))) > written

    options = ("--first-parent", "--timestamp", f"--max-count={_MAX_COMMITS}")
    line = [each.split() for each in git.text("rev-list", *options, workspace.head).split("\n")]
    at = 0
    while at + 1 < len(line):
        made, commit = int(line[at][0]), line[at][1]
        # A commit's time is in whole seconds; its files tell the order within one.
        if made < int(written) or (
            made == int(written) and not changed_since(line[at + 1][1], commit)
        ):
            break
        at += 1
    return line[at][1] if at or changed_since(workspace.head, workspace.red.tree) else None


def _newest(root: Path, paths: Iterable[str]) -> float:
    present = (root / path for path in paths if os.path.lexists(root / path))
    return max((path.lstat().st_mtime for path in present), default=0)
