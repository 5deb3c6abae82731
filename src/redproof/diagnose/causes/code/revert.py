"""The culprit commit, undone on today's state: all that a patch may grow into."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from redproof.code.paths import is_documentation
from redproof.code.reapply import port
from redproof.diagnose.causes.code.checking import Checking
from redproof.diagnose.causes.code.delta import Delta, Difference
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import hints_for
from redproof.diagnose.causes.code.reduce import Reducer
from redproof.diagnose.causes.code.units import units_between
from redproof.diagnose.inquiry import Inquiry
from redproof.git.command import Git
from redproof.git.trees import changed_entries, edit_tree, tree_of
from redproof.loop.judge import judge
from redproof.model.diagnosis import Diagnosis, Share

# Runs for cutting a revert down to what the broken tests need, and for guessing at that where
# the whole of it cannot be run.
MAX_RUNS = 10
MAX_BLIND_RUNS = 4
# Files that later commits rewrote are tried one by one, up to this many.
MAX_FILES_ALONE = 40


@dataclass(frozen=True)
class Revert:
    inquiry: Inquiry
    before: str  # the culprit's parent, as a tree
    after: str

    @classmethod
    def of(cls, inquiry: Inquiry, diagnosis: Diagnosis) -> "Revert | None":
        workspace, commit = inquiry.experiments.workspace, diagnosis.commit
        git = workspace.git
        if diagnosis.mechanism != "code":
            return None
        if diagnosis.uncommitted:
            return cls(inquiry, tree_of(git, workspace.head), inquiry.red.tree)
        parent = commit and git.find_commit(f"{commit}^")
        return (
            cls(inquiry, tree_of(git, parent), tree_of(git, commit)) if commit and parent else None
        )

    def share(self, cured: str) -> Share | None:
        """How many of the commit's changed lines a cure undoes. None if it is none of them."""
        made = _changed_lines(Delta(self._git, self.before, self.after))
        undone = _changed_lines(Delta(self._git, cured, self.inquiry.red.tree)) & made
        return Share(undone.total(), made.total()) if undone else None

    def moved_back(self, cured: str) -> str | None:
        """Where a cure undoes one end of a move, the tree with the other end undone too."""
        undone = _changed_lines(Delta(self._git, cured, self.inquiry.red.tree))
        other_end = {(not added, line) for added, line in undone if line}
        if len({added for added, _ in other_end}) != 1 or self._tree is None:
            return None
        rest = Delta(self._git, self._tree, cured)
        for differences in rest.files.values():
            for difference in differences:
                if {each for each in _lines_of(difference) if each[1]} == other_end:
                    return rest.tree_without([difference])
        return None

    def mending(self, broken: Inquiry, *, in_full: bool) -> str | None:
        """`broken` is about tests that a patch breaks. A tree with more undone, where they pass."""
        red = broken.red
        if self._tree is None or self._tree == red.tree or self._edits_a_check(red.tree):
            return None
        whole = replace(red, tree=self._tree)
        verdict = broken.probe(whole, "undoing all of that commit's source", traced=True)
        outcome = broken.experiments.past(whole)[-1].outcome
        if verdict != "green" and judge(broken.symptom, outcome).reached:
            return None  # they need what the commit brought
        if in_full:
            tree = self._tree if verdict == "green" else None
        else:
            hints = replace(hints_for(broken), green=broken.trace_of(whole))
            reducer = Reducer(broken, self._tree, red, hints)
            tree = reducer.small_undo(MAX_RUNS if verdict == "green" else MAX_BLIND_RUNS)
            tree = tree or (self._tree if verdict == "green" else None)
        return None if tree is None or self._edits_a_check(tree) else tree

    @property
    def _git(self) -> Git:
        return self.inquiry.experiments.workspace.git

    @cached_property
    def _tree(self) -> str | None:
        """Today's state without the commit's changes to the source, as far as they still fit."""
        git, frozen, red = self._git, FrozenTests.of(self.inquiry), self.inquiry.red.tree
        source = {
            change.new_path: change.old
            for change in changed_entries(git, self.before, self.after)
            if change.new_path not in frozen and not is_documentation(change.new_path)
        }

        def without(paths: list[str]) -> str | None:
            undone = edit_tree(git, self.after, {path: source[path] for path in paths})
            return port(git, self.after, undone, red)

        if whole := without(list(source)):
            return whole
        later = {change.new_path for change in changed_entries(git, self.after, red)}
        touched = [path for path in source if path in later][:MAX_FILES_ALONE]
        fitting = [path for path in source if path not in later]
        tree = without(fitting + [path for path in touched if without([path])])
        # The proven patch may be among what no longer fits.
        cured = (self.inquiry.cured or self.inquiry.red).tree
        return tree and (port(git, red, cured, tree) or tree)

    def _edits_a_check(self, tree: str) -> bool:
        checking = Checking(self.inquiry, FrozenTests.of(self.inquiry))
        units = units_between(self._git, tree, self.inquiry.red.tree)
        return any("test" in checking.roles([unit]) for unit in units)


def _changed_lines(delta: Delta) -> Counter[tuple[bool, bytes]]:
    return Counter(line for each in delta.files.values() for d in each for line in _lines_of(d))


def _lines_of(difference: Difference) -> Iterator[tuple[bool, bytes]]:
    """Each with whether it was added, and without its spacing, which later commits may change."""
    file = difference.file
    for hunk in difference.hunks:
        yield from ((False, b"".join(file.green[number].split())) for number in hunk.old)
        yield from ((True, b"".join(file.red[number].split())) for number in hunk.new)
