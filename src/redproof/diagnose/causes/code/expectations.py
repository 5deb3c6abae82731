"""An expectation that was edited after the code had met it is the culprit, and the code is not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from redproof.code.reapply import port
from redproof.diagnose.causes.code.blame import origins, remover_of
from redproof.diagnose.causes.code.carry import Check, Load
from redproof.diagnose.causes.code.checking import Checking
from redproof.diagnose.causes.code.delta import Delta, Difference
from redproof.diagnose.causes.code.hints import Hints
from redproof.diagnose.causes.code.history import Break, History
from redproof.diagnose.causes.code.reduce import Reducer
from redproof.diagnose.causes.code.timeline import main_line
from redproof.diagnose.causes.code.units import Unit, units_between
from redproof.diagnose.inquiry import Inquiry
from redproof.git.trees import changed_entries, edit_tree, tree_of
from redproof.loop.judge import judge

RECENT_COMMITS = 30
MAX_RECENT_EDITS = 3
MAX_OUTPUT_CHARS = 200_000
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class EditedExpectation:
    tree: str  # the red state with the expectation as it was
    made: Break  # by each commit's own tests
    earlier: str | None  # the commit before which the code did what is now expected


class Expectations:
    def __init__(self, inquiry: Inquiry, check: Check) -> None:
        self._inquiry, self._check = inquiry, check
        self._workspace = inquiry.experiments.workspace
        self._git, self._red = self._workspace.git, inquiry.red.tree

    def edited_lately(self) -> EditedExpectation | None:
        """Before history is walked: an edit whose old text the error shows as the actual value."""
        line = main_line(self._workspace, self._inquiry.experiments.request.good, RECENT_COMMITS)
        touching = [
            revision
            for revision in reversed(line[1:])
            if any(
                path in self._check.frozen and self._check.reads(path) for path in revision.paths
            )
        ]
        for revision in touching[:MAX_RECENT_EDITS]:
            delta = self._of_the_check(tree_of(self._git, revision.parents[0]), revision.tree)
            echoed = [edit for edit in self._edits(delta) if self._error_shows_the_old_side(edit)]
            tree = echoed and port(self._git, revision.tree, delta.tree_without(echoed), self._red)
            if tree and (edit := self._smallest(tree)) and (made := self._made(edit)):
                unit = units_between(self._git, edit, self._red)[0]
                earlier = remover_of(self._git, made.green.commit, unit.file.path, unit.text[1])
                return EditedExpectation(edit, made, earlier)
        return None

    def edited_since(self, history: History, found: Break) -> EditedExpectation | None:
        """After it: `found` fails today's check, but may have passed the one of its own day."""
        if self._check.is_missing_from(found.red.tree):
            return None
        delta = self._of_the_check(found.red.tree, self._red)
        edits = list(self._edits(delta))
        edit = self._smallest(delta.tree_without(edits)) if edits else None
        return self.overruling(history, found, edit) if edit else None

    def overruling(self, history: History, found: Break, tree: str) -> EditedExpectation | None:
        """`tree` undoes an edit to the check. Did the check, as it was, ask for what `found` did?

        If it passed before that commit too, the edit only made it stricter, and showed a fault.
        """
        if self._checking.adds_a_check(units_between(self._git, tree, self._red)):
            return None
        for revision in (found.green, found.red):
            world = history.world(revision)
            as_it_was = port(self._git, self._red, tree, world.tree)
            if as_it_was is None:
                return None
            world = replace(world, tree=as_it_was)
            what = f"commit {revision.name}, with the expectation as it was"
            passes = self._inquiry.probe(world, what) == "green"
            outcome = self._inquiry.experiments.past(world)[-1].outcome
            if (
                passes != (revision is found.red)
                or not judge(self._inquiry.symptom, outcome).reached
            ):
                return None
        made = self._made(tree)
        return (
            EditedExpectation(tree, made, found.red.id) if made and made.red != found.red else None
        )

    @property
    def _checking(self) -> Checking:
        return Checking(self._inquiry, self._check.frozen)

    def _of_the_check(self, before: str, after: str) -> Delta:
        then = {
            change.new_path: change.old
            for change in changed_entries(self._git, before, after)
            if change.old and change.new and self._check.reads(change.new_path)
        }
        return Delta(self._git, edit_tree(self._git, after, then), after)

    def _edits(self, delta: Delta) -> Iterator[Difference]:
        """Changes to data, and lines of the failing test that replaced others."""
        pared = self._check.pared(Load.ONE_TEST)
        for file, differences in delta.files.items():
            needed = pared.get(file.path)
            for difference in differences:
                was, now = Unit(difference).text
                lines = [line.strip() for line in now.splitlines() if line.strip()]
                if needed is None or (was.strip() and any(line in needed for line in lines)):
                    yield difference

    def _error_shows_the_old_side(self, edit: Difference) -> bool:
        symptom = self._inquiry.symptom
        was, now = (set(_WORD.findall(side)) for side in Unit(edit).text)
        said: Sequence[str] = [failure.message for failure in symptom.failures]
        if edit.file.path not in self._check.pared(Load.ONE_TEST):
            said = [symptom.red.text[-MAX_OUTPUT_CHARS:]]  # data is compared in a printed diff
        shown = set(_WORD.findall("\n".join(said)))
        return bool(was - now) and was ^ now <= shown

    def _smallest(self, tree: str) -> str | None:
        inquiry = self._inquiry
        if inquiry.probe(inquiry.with_tree(tree), "with the expectation as it was") != "green":
            return None
        tree = Reducer(inquiry, tree, inquiry.red, Hints()).smallest_undo() or tree
        units = units_between(self._git, tree, self._red)
        return None if self._checking.adds_a_check(units) else tree

    def _made(self, tree: str) -> Break | None:
        commits = origins(self._git, tree, self._red, self._workspace.head)
        return History(self._inquiry, Hints(), None).first_to_turn_red(commits)
