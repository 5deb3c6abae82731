"""Find a person's fix in their commit, as a change to the red state."""

from collections.abc import Callable, Iterable

from redproof.code.reapply import file_diffs, replay
from redproof.git.command import Git
from redproof.git.patches import diff_between
from redproof.git.trees import Entry, changed_entries, edit_tree, list_tree
from redproof.model.repair import RedState

_MEMORY = ".harness/"


def readings(
    git: Git, red: RedState, fix: str, suspects: Iterable[str], is_fenced: Callable[[str], bool]
) -> list[str]:
    """The trees that `fix` may mean, narrowest first: its own change, then all since the failure.

    `suspects` are the cause's files. Where the cause was uncommitted, dropping it is the fix.
    """
    parent = git.find_commit(f"{fix}^") if fix != red.commit else None
    own = _changes(git, parent, fix) if parent else {}
    # Settings that were committed in between are no part of the fix.
    since = [path for path in _changes(git, red.commit, fix) if path in own or not is_fenced(path)]
    files = list_tree(git, fix)
    paths = [*since, *(suspects if red.dirty else ())]
    trees = [edit_tree(git, red.tree, {path: files.get(path) for path in paths})]
    if parent and own:
        diff = diff_between(git, parent, edit_tree(git, parent, own))
        trees.insert(0, replay(git, red.tree, file_diffs(diff)) or red.tree)
    return [tree for tree in dict.fromkeys(trees) if tree != red.tree]


def _changes(git: Git, old: str, new: str) -> dict[str, Entry | None]:
    changes = changed_entries(git, old, new)
    return {c.new_path: c.new for c in changes if not c.new_path.startswith(_MEMORY)}
