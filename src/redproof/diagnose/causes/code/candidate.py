"""An undone change, as a cause that awaits the toggle."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Literal

from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.describe import describe
from redproof.diagnose.causes.code.hints import Hints
from redproof.diagnose.causes.code.timeline import Revision, subject_of
from redproof.diagnose.causes.code.undo import Undo
from redproof.diagnose.causes.code.units import Unit
from redproof.diagnose.causes.code.values import watch
from redproof.diagnose.causes.dependency.locks import is_lock
from redproof.diagnose.inquiry import Inquiry
from redproof.git.command import Git
from redproof.git.patches import moved_submodules, patch_between
from redproof.git.trees import changed_entries
from redproof.model.diagnosis import RelatedCommit
from redproof.text import one_line


def candidate(inquiry: Inquiry, undo: Undo, hints: Hints, opening: str = "") -> Candidate:
    git, red = inquiry.experiments.workspace.git, inquiry.red.tree
    off, culprit = inquiry.with_tree(undo.tree), undo.culprit
    # The cured tree has its own line numbers, so the last green commit's trace does not fit it.
    hints = replace(hints, green=inquiry.trace_of(off))
    described = describe(Delta(git, undo.tree, red), hints, partial(_only_moved, git, culprit))
    cause = described.cause
    return Candidate(
        off=off,
        off_label="with the patch",
        cause=f"{opening}: {re.sub('^In ', 'in ', cause)}" if opening else cause,
        key=described.key,
        evidence=described.evidence,
        patch=patch_between(git, red, undo.tree),
        commit=culprit.id if culprit else None,
        uncommitted=bool(culprit and culprit.uncommitted),
        suggestion=_submodule_advice(inquiry, undo) or _install_advice(inquiry, undo),
        notes=_several_commits(git, undo.authors),
        watch=watch(described.units[0]) if inquiry.can_trace else None,
    )


def related(git: Git, commit: str, role: Literal["clash", "earlier"]) -> RelatedCommit:
    return RelatedCommit(commit, subject_of(git, commit), role)


def _only_moved(git: Git, culprit: Revision | None, unit: Unit) -> bool:
    """Whether the culprit left the file with as many of these lines as it had."""
    if culprit is None or not culprit.parents:
        return False
    before, after = (
        Counter(line.strip() for line in data.decode(errors="replace").splitlines())
        for data in (git.read(r, unit.file.path) or b"" for r in (culprit.parents[0], culprit.tree))
    )
    lines = [line.strip() for line in "".join(unit.text).splitlines() if line.strip()]
    return bool(lines) and all(before[line] == after[line] > 0 for line in lines)


def _submodule_advice(inquiry: Inquiry, undo: Undo) -> str | None:
    moved = moved_submodules(inquiry.experiments.workspace.git, inquiry.red.tree, undo.tree)
    if not moved or not moved[0].new:
        return None
    path, commit = moved[0].new_path, moved[0].new.oid[:10]
    return f"Put the submodule {path} back at {commit}. The patch does as much to its files."


def _install_advice(inquiry: Inquiry, undo: Undo) -> str | None:
    """A checkout installs from each state's lock file. The user's tree does not by itself."""
    changes = changed_entries(inquiry.experiments.workspace.git, inquiry.red.tree, undo.tree)
    locks = [change.new_path for change in changes if is_lock(change.new_path)]
    if not locks:
        return None
    return f"Apply the patch, then install from {locks[0]}, unless the command does so itself."


def _several_commits(git: Git, commits: tuple[str, ...]) -> tuple[str, ...]:
    if len(commits) < 2:
        return ()
    listed = "; ".join(f"{c[:10]} {one_line(subject_of(git, c), 50)}" for c in commits[:4])
    return (
        f"The patch undoes lines of {len(commits)} commits ({listed}). Each may be a breakage of "
        "its own, but this loop passes only with all undone.",
    )
