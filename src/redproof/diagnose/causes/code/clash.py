"""Two changes that are each harmless, and fail together."""

from collections.abc import Callable, Sequence

from redproof.diagnose.causes.code.carry import Check
from redproof.diagnose.causes.code.hints import NEVER_RAN, Hints
from redproof.diagnose.causes.code.history import Break, History, LaterEdit, NoGreen
from redproof.diagnose.causes.code.suspicion import Suspicion
from redproof.diagnose.causes.code.timeline import Revision, line_between
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import boundary
from redproof.git.trees import merged_tree

# A squashed change hides where its branch began. It is taken to lie at most this far back: for a
# change that is a culprit by itself, and for one that brought the failing check.
NEAR_COMMITS, NEAR_SECONDS = 10, 7 * 24 * 3600
FAR_COMMITS = 100


class Clashes:
    def __init__(self, inquiry: Inquiry, hints: Hints, check: Check) -> None:
        self._inquiry, self._hints, self._check = inquiry, hints, check
        self._git = inquiry.experiments.workspace.git
        self._suspicion = Suspicion(inquiry, hints, check.frozen)

    def behind(self, history: History, found: Break) -> tuple[Revision, ...]:
        """The commits that clash in the culprit: one on each side of a merge, or an earlier one."""
        if found.untestable or found.red.uncommitted or self._inquiry.rate:
            return ()
        if len(found.red.parents) == 2:
            return self._merged(history, found.red)
        line = line_between(self._git, self._good, found.green.commit, NEAR_COMMITS + 1)
        recent = [at for at, each in enumerate(line) if found.red.time - each.time < NEAR_SECONDS]
        line = line[max(recent[0] - 1, 0) :] if recent else []
        weights = self._suspicion.of(line)
        suspects = [at for at, weight in enumerate(weights) if weight > NEVER_RAN]
        if not suspects:
            return ()
        moved = self._moved_back(found)
        if moved.probe(line[suspects[0]]) != "green":
            return ()
        older = moved.bisect(line[suspects[0] :], weights[suspects[0] :])
        return () if older.untestable else (older.red,)

    def with_the_checks_commit(self, found: NoGreen) -> tuple[History, Break, Revision] | None:
        """A check that was red from its first commit may pass where that commit was written.

        Gives that history, the commit in it that turns the check red, and the check's own commit.
        """
        at = min(at for at, verdict in found.seen.items() if verdict == "red")
        if not at or found.seen.get(at - 1) != "other" or found.line[at].uncommitted:
            return None
        arrival = Break(found.line[at - 1], found.line[at])
        if not self._check.is_missing_from(arrival.green.tree):
            return None
        if self._check.is_missing_from(arrival.red.tree):
            return None
        moved = self._moved_back(arrival)
        older = moved.break_before(arrival, FAR_COMMITS)
        return (moved, older, arrival.red) if older and older.red != arrival.red else None

    @property
    def _good(self) -> str | None:
        return self._inquiry.experiments.request.good

    def _moved_back(self, step: Break) -> History:
        edit = LaterEdit(step.green.tree, step.red.tree, step.green)
        return History(self._inquiry, self._hints, self._check, edit)

    def _merged(self, history: History, merge: Revision) -> tuple[Revision, ...]:
        first, second = merge.parents
        ours, theirs = (
            line_between(self._git, second, first),
            line_between(self._git, first, second),
        )
        if len(ours) < 2 or len(theirs) < 2:
            return ()
        for tip in (ours[-1], theirs[-1]):
            if not self._check.is_missing_from(tip.tree) and history.probe(tip) != "green":
                return ()
        # If a plain merge of the two is not red, the fault is in how this one was resolved.
        if not self._fail_together(ours[-1], theirs[-1]):
            return ()
        one = self._first(ours, lambda each: self._fail_together(each, theirs[-1]))
        other = one and self._first(theirs, lambda each: self._fail_together(one, each))
        return (one, other) if one and other else ()

    def _first(
        self, side: Sequence[Revision], fails: Callable[[Revision], bool | None]
    ) -> Revision | None:
        before, at = boundary(self._suspicion.of(side), lambda at: fails(side[at]))
        return side[at] if at == before + 1 else None

    def _fail_together(self, one: Revision, other: Revision) -> bool | None:
        """None if they do not merge cleanly."""
        if (tree := merged_tree(self._git, one.commit, other.commit)) is None:
            return None
        together = Revision(one.commit, tree, (), ())
        what = f"{one.name} merged with {other.name}"
        return History(self._inquiry, self._hints, self._check).probe(together, what) == "red"
