"""Which uncommitted changes a repair's branch holds below the fix.

Edits to tracked files stay, since the gate judged the fix among them. Any other file goes on the
branch only if runs show that the failure needs it, and a secret or a conflict marker never does.
"""

import re

from redproof.diagnose.search import minimal
from redproof.git.command import Git
from redproof.git.trees import GITLINK, Change, changed_entries, read_blobs
from redproof.memory.states import with_secrets
from redproof.model.repair import RedState
from redproof.repair.deliver import branch_trees
from redproof.repair.verify import Unverifiable, Verifier

MAX_EXPERIMENTS = 40

_MARKER = re.compile(rb"^(?:<{7,}|>{7,}) ", re.MULTILINE)


class Undeliverable(Exception):
    """The branch would hold what nobody may commit for its owner."""


def staged_files(user: Git, private: Git, red: RedState) -> tuple[str, ...]:
    """The new files of the red state that their owner has added to the index."""
    new = {c.new_path for c in changed_entries(private, red.commit, red.tree) if not c.old}
    return tuple(sorted(new.intersection(user.fields("ls-files", "-z")))) if new else ()


def changes_to_keep(
    verifier: Verifier, red: RedState, fixed: str, staged: tuple[str, ...]
) -> tuple[str, ...]:
    git = verifier.workspace.git
    changes = changed_entries(git, red.commit, red.tree)
    patched = {change.new_path for change in changed_entries(git, red.tree, fixed)}
    wanted = patched.union(staged)
    tracked = [c for c in changes if (c.old or c.new_path in wanted) and not _is_submodule(c)]
    secret = set(with_secrets(git, tracked))
    kept = {c.new_path for c in tracked}.difference(secret - patched)
    _refuse_markers(git, red, fixed, kept)
    needed = _needed(verifier, red, fixed, kept, {c.new_path for c in changes} - kept)
    if unfit := sorted(secret & (kept | needed)):
        raise Undeliverable(
            f"The fix needs your uncommitted changes to {unfit[0]}, and they hold a secret. "
            "Take the secret out, and run `redproof heal` again."
        )
    # Like an ignored settings file, one that holds a secret is its owner's to supply.
    needed -= set(with_secrets(git, (c for c in changes if c.new_path in needed)))
    _refuse_markers(git, red, fixed, needed)
    return tuple(sorted(kept | needed))


def _needed(
    verifier: Verifier, red: RedState, fixed: str, kept: set[str], optional: set[str]
) -> set[str]:
    tried: dict[frozenset[str], bool] = {}

    def is_enough(files: frozenset[str]) -> bool:
        if files not in tried:
            if len(tried) == MAX_EXPERIMENTS:
                raise Undeliverable(
                    "The failure needs too many untracked files to sort out. "
                    "Add those that belong to it with `git add`, and run `redproof heal` again."
                )
            base, tip = branch_trees(verifier.workspace.git, red, fixed, kept | files)
            try:
                tried[files] = verifier.cures(verifier.symptom_on(base), tip)
            except Unverifiable:
                tried[files] = False
        return tried[files]

    if not optional or is_enough(frozenset()):
        return set()
    return set(minimal(sorted(optional), is_enough) or optional)


def _refuse_markers(git: Git, red: RedState, fixed: str, paths: set[str]) -> None:
    for tree in branch_trees(git, red, fixed, paths):
        changes = [c for c in changed_entries(git, red.commit, tree) if not _is_submodule(c)]
        blobs = read_blobs(git, (side.oid for c in changes for side in (c.old, c.new) if side))
        for change in changes:
            old, new = (blobs[side.oid] if side else b"" for side in (change.old, change.new))
            if len(_MARKER.findall(new)) > len(_MARKER.findall(old)):
                raise Undeliverable(
                    f"{change.new_path} holds conflict markers, which the branch would commit. "
                    "Finish the merge or rebase, and run `redproof heal` again."
                )


def _is_submodule(change: Change) -> bool:
    return any(side and side.mode == GITLINK for side in (change.old, change.new))
