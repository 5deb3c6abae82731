"""From the commit that broke the loop to the smallest patch that mends today's red state."""

from dataclasses import dataclass, replace

from redproof.code.reapply import port
from redproof.diagnose.causes.code.blame import has_green_lines, origins
from redproof.diagnose.causes.code.carry import Check, Load
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.describe import describe
from redproof.diagnose.causes.code.hints import Hints
from redproof.diagnose.causes.code.history import Break, History
from redproof.diagnose.causes.code.reduce import Reducer
from redproof.diagnose.causes.code.timeline import Revision, is_ancestor
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.trace import Trace
from redproof.git.trees import changed_entries, edit_tree
from redproof.loop.world import World


@dataclass(frozen=True)
class Undo:
    tree: str  # the red state, cured
    culprit: Revision | None  # None: the lines are proven, but no one commit brought them
    authors: tuple[str, ...] = ()  # the commits since the last green one that it undoes lines of


@dataclass(frozen=True)
class PartCure:
    """An undo that passes the failing assertion, in a test that has more wrong with it."""

    cause: str
    next_error: str  # which the test showed before the culprit too


class UndoFinder:
    def __init__(
        self, inquiry: Inquiry, history: History, found: Break, hints: Hints, check: Check
    ) -> None:
        self._inquiry, self._history, self._break, self._check = inquiry, history, found, check
        self._git = inquiry.experiments.workspace.git
        self._load = history.load_of(found.green, found.red)
        self._green, self._base = (history.world(r, self._load) for r in (found.green, found.red))
        self._hints = replace(hints, green=inquiry.trace_of(self._green))

    def in_source(self) -> Undo | PartCure | None:
        """With the tests held, undoing all of the culprit is known to be green."""
        if (undone := self._in_place()) and (tree := self._reduce(undone, self._hints)):
            return self._attributed(tree)
        hints = self._hints_at_the_culprit()
        cured = Reducer(self._inquiry, self._green.tree, self._base, hints).smallest_undo()
        if cured is None:
            return None
        part = describe(Delta(self._git, cured, self._base.tree), hints).cause
        self._inquiry.learn(
            f"Undoing a part of {self._break.red.name} turns that commit green. {part}"
        )
        if tree := self._ported(cured):
            return self._attributed(tree)
        if part_cure := self._part_cure(cured):
            return part_cure
        # Later commits rewrote those lines, or broke the loop again: search all that differs today.
        cured = self._check.onto(cured, Load.ALL_TESTS) if self._load else cured
        tree = self._reduce(cured, replace(self._hints, green=Trace()))
        return self._shared(tree, self._origin(tree, cured)) if tree else None

    def first_guess(self) -> World | None:
        """The world that `in_source` will most likely ask for first."""
        if undone := self._in_place():
            return Reducer(self._inquiry, undone, self._inquiry.red, self._hints).first_guess()
        hints = self._hints_at_the_culprit()
        return Reducer(self._inquiry, self._green.tree, self._base, hints).first_guess()

    def _hints_at_the_culprit(self) -> Hints:
        return replace(self._hints, red=self._inquiry.trace_of(self._base))

    def with_its_tests(self) -> Undo | None:
        """Where the culprit changed tests too. Source first; never a mix, which is a revert."""
        frozen = self._check.frozen
        changes = changed_entries(self._git, self._green.tree, self._base.tree)
        tests = {c.new_path: c.old for c in changes if c.new_path in frozen}
        if self._came_with_its_source():
            reducer = Reducer(self._inquiry, self._green.tree, self._base, self._hints)
            cured = reducer.lucky_undo(lambda path: path not in frozen)
            if cured and (tree := self._ported(cured)):
                return self._attributed(tree)
        old_tests = edit_tree(self._git, self._base.tree, tests)
        cured = Reducer(self._inquiry, old_tests, self._base, self._hints).smallest_undo()
        tree = cured and self._ported(cured)
        return self._attributed(tree) if tree else None

    def _came_with_its_source(self) -> bool:
        """Whether today's test cannot even be tried on the source before the culprit."""
        tree = self._check.onto(self._green.tree, Load.ALL_TESTS)
        world = replace(self._green, tree=tree)
        return self._inquiry.probe(world, "the source before it") == "other"

    def _in_place(self) -> str | None:
        """The red state without the culprit, if no later commit touched its files."""
        red = self._inquiry.red.tree
        changes = changed_entries(self._git, self._green.tree, self._base.tree)
        later = {change.new_path for change in changed_entries(self._git, self._base.tree, red)}
        if self._load != Load.ALL_TESTS or any(change.new_path in later for change in changes):
            return None
        return edit_tree(self._git, red, {change.new_path: change.old for change in changes})

    def _ported(self, cured: str) -> str | None:
        red = self._inquiry.red
        tree = port(self._git, self._base.tree, cured, red.tree)
        if tree is None or tree == cured:
            return tree
        if self._inquiry.probe(self._inquiry.with_tree(tree), "that patch, today") != "green":
            return None
        return self._reduce(tree, Hints()) or tree

    def _part_cure(self, cured: str) -> PartCure | None:
        inquiry, red = self._inquiry, self._inquiry.red.tree
        if self._load != Load.ONE_ASSERTION:
            return None
        tree = port(self._git, self._base.tree, cured, red)
        worlds = (
            inquiry.with_tree(tree or red),
            self._history.world(self._break.green, Load.ONE_TEST),
        )
        runs = [inquiry.experiments.past(world) for world in worlds]
        if tree is None or not all(runs) or len({each[-1].outcome.summary for each in runs}) > 1:
            return None
        alone = inquiry.with_tree(self._check.onto(tree, Load.ONE_ASSERTION))
        if inquiry.probe(alone, "that patch, today, with only the failing assertion") != "green":
            return None
        cause = describe(Delta(self._git, tree, red), self._hints).cause
        return PartCure(cause, runs[0][-1].outcome.summary)

    def _reduce(self, green_tree: str, hints: Hints) -> str | None:
        return Reducer(self._inquiry, green_tree, self._inquiry.red, hints).smallest_undo()

    def _attributed(self, tree: str) -> Undo:
        found, made = self._break, self._origins(tree)
        delta = Delta(self._git, tree, self._inquiry.red.tree)
        # The same lines may have been mended and broken again since.
        later = [c for c in made if not (c and is_ancestor(self._git, c, found.red.commit))]
        if not found.red.uncommitted and (again := self._turns_red(later, delta)):
            return Undo(tree, again)
        if not found.untestable:
            return Undo(tree, found.red)
        first = found.untestable[0]
        rewrote = has_green_lines(delta, found.green.commit) > has_green_lines(delta, first.commit)
        if rewrote and self._history.probe(first) == "other" and self._history.fails_alike(first):
            return Undo(tree, first)  # later commits only changed the wrong value
        # The loop cannot tell these commits apart, but the proven lines can.
        suspects = [r for r in (*found.untestable, found.red) if r.id in made]
        return self._shared(tree, suspects[0] if len(suspects) == 1 else None)

    def _shared(self, tree: str, culprit: Revision | None) -> Undo:
        if sum(map(len, Delta(self._git, tree, self._inquiry.red.tree).files.values())) < 2:
            return Undo(tree, culprit)
        green = self._break.green.commit
        since = [c for c in self._origins(tree) if c and not is_ancestor(self._git, c, green)]
        return Undo(tree, culprit, tuple(since))

    def _origins(self, tree: str) -> list[str | None]:
        return origins(
            self._git, tree, self._inquiry.red.tree, self._inquiry.experiments.workspace.head
        )

    def _turns_red(self, commits: list[str | None], undo: Delta | None = None) -> Revision | None:
        """The first that is red after a green parent. With `undo`, a parent that has its lines."""
        head = self._inquiry.experiments.workspace.head
        commits = [c for c in commits if not undo or has_green_lines(undo, f"{c}^" if c else head)]
        found = self._history.first_to_turn_red(commits)
        return found.red if found else None

    def _origin(self, tree: str, cured: str) -> Revision | None:
        red, culprit, made = self._inquiry.red.tree, self._break.red, self._origins(tree)
        if later := self._turns_red([c for c in made if c != culprit.id]):
            return later
        renamed = {
            c.old_path: c.new_path for c in changed_entries(self._git, self._base.tree, red, True)
        }
        then = {c.new_path for c in changed_entries(self._git, cured, self._base.tree)}
        now = {c.new_path for c in changed_entries(self._git, tree, red)}
        same_place = not now.isdisjoint(renamed.get(path, path) for path in then)
        if self._break.untestable and made != [culprit.id]:
            return None  # past commits that cannot be tested, only the proven lines can name one
        # One red run may have been a flake, and nothing else ties this commit to the lines.
        is_red = self._inquiry.is_as_red_again(self._base, f"commit {culprit.name} again")
        return culprit if is_red and (same_place or culprit.commit in made) else None
