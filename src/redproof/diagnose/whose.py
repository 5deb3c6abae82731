"""Whose failure is it: the branch's, its base's, both together's, or nobody's?

Each side runs with its own tests, as its own CI would run it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import structs

from redproof.diagnose.causes.code.carry import Check
from redproof.diagnose.causes.code.timeline import is_ancestor
from redproof.diagnose.experiments import Experiments, OutOfBudget
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.reproduce import one_test_each
from redproof.git.trees import merged_tree, tree_of
from redproof.loop.symptom import Symptom, symptoms
from redproof.loop.world import World
from redproof.model.diagnosis import Diagnosis, Whose

Side = Literal[
    "base",  # its tip
    "fork",  # the latest commit of the base that the branch holds
    "merged",  # the red state, merged with the base's tip
    "alone",  # the branch, before the base was last merged with it
    "remerged",  # that merge, made again with no edit by hand
]
Seen = Literal["red", "green", "other", "no such test", "no such state"]
Origin = Literal["branch", "base", "both", "outside", "chance", "unknown"]  # of the cause

MAX_UNDIAGNOSED = 20

_CLEAR = ("green", "no such test")
_OUTSIDE = "No commit is to blame."


@dataclass(frozen=True)
class Answer:
    whose: Whose | None
    reason: str


def decide(seen: Callable[[Side], Seen], origin: Origin, base: str) -> Answer:
    """`seen` costs a run, so it is asked no more than the answer needs."""
    if origin == "outside":
        return _with_an_outside_cause(seen, base)
    if seen("base") == "red" and origin == "chance":
        return Answer("neither", f"It fails only now and then, and does so on {base} too.")
    if seen("base") == "red":
        return Answer("base", f"{base} shows the same error in the same check.")
    if seen("fork") == "red":
        return _inherited(seen, base)
    is_clear = seen("fork") in _CLEAR
    if is_clear and (origin == "both" or (seen("alone") in _CLEAR and seen("remerged") == "red")):
        return Answer("clash", f"This branch and {base} each pass alone, and fail together.")
    if seen("fork") == "green":
        return Answer("branch", f"It passes on {base} without this branch's changes.")
    if is_clear:
        older = f" The cause that it shows is in {base} already." * (origin == "base")
        return Answer("branch", f"The failing test came with this branch.{older}")
    if origin == "branch":
        return Answer("branch", f"The cause is in this branch, and {base} fails in another way.")
    return Answer(None, f"On {base} it neither passes nor shows this error.")


def _with_an_outside_cause(seen: Callable[[Side], Seen], base: str) -> Answer:
    if seen("base") == "red":
        return Answer("neither", f"{_OUTSIDE} It fails on {base} too.")
    if seen("base") != "green":
        return Answer("neither", f"{_OUTSIDE} On {base} it neither passes nor shows this error.")
    if seen("fork") == "red":
        return _inherited(seen, base)
    return Answer("neither", f"{_OUTSIDE} All the same, {base} passes here.")


def _inherited(seen: Callable[[Side], Seen], base: str) -> Answer:
    """It was red where the branch began."""
    began = f"It already failed where this branch left {base}"
    if seen("base") == "no such test":
        return Answer(None, f"{began}, which no longer has this test.")
    if seen("base") != "green":
        return Answer(None, f"{began}, where it now neither passes nor shows this error.")
    if seen("merged") == "red":
        return Answer("branch", f"It passes on {base}, and fails again with this branch merged.")
    return Answer("stale", f"{began}, and passes there now. Merge {base}, or rebase.")


def ask_first(inquiry: Inquiry) -> None:
    """These few runs come before the search, which may use up the budget."""
    if (sides := _Sides.of(inquiry)) and sides.can_run:
        found = decide(sides.seen, "unknown", sides.name)
        if found.whose:
            inquiry.experiments.watcher.found(found.reason)


def with_whose(inquiry: Inquiry, diagnosis: Diagnosis) -> Diagnosis:
    if (sides := _Sides.of(inquiry, twice=diagnosis.status != "proven")) is None:
        return diagnosis
    origin = sides.origin_of(diagnosis)
    found = Answer(None, f"It could not be compared with {sides.name}.")
    if origin == "outside":
        found = Answer("neither", _OUTSIDE)
    with suppress(OutOfBudget), inquiry.experiments.judged_by(inquiry.verdict):
        found = decide(sides.seen, origin, sides.name) if sides.can_run else found
    # Tests that merely fail alike share an unproven diagnosis, and may not share an answer.
    if diagnosis.status != "proven" and diagnosis.tests[1:]:
        found = replace(found, reason=f"{found.reason} Only {diagnosis.tests[0]} was compared.")
    return _told(diagnosis, found, sides.tip)


def of_the_rest(experiments: Experiments, red: World, rest: Sequence[Symptom]) -> Iterator[str]:
    """A line for each failure that gets no diagnosis. One whole run of a side serves them all."""
    for symptom in rest[:MAX_UNDIAGNOSED]:
        inquiry = Inquiry(experiments, symptom, red, red)
        if (sides := _Sides.of(inquiry, twice=True)) and sides.can_run:
            with suppress(OutOfBudget), experiments.judged_by(inquiry.verdict):
                reason = decide(sides.seen, "unknown", sides.name).reason
                yield f"{next(iter(symptom.tests), symptom.text)}: {reason}"


def once_merged(experiments: Experiments, green: Diagnosis) -> Diagnosis:
    """A branch that passes may be red in its pull request, where it is merged with its base."""
    workspace, tip = experiments.workspace, experiments.request.base
    if tip is None or is_ancestor(workspace.git, tip, workspace.head):
        return green
    name = experiments.request.base_name
    if (merged := _merged_with(experiments, workspace.red, tip)) is None:
        note = f"This branch conflicts with {name}, so their merge was not tried."
        return structs.replace(green, notes=(*green.notes, note))
    with suppress(OutOfBudget):
        failures = symptoms(experiments.run(merged, f"merged with {name}").outcome, None)
        if not failures:
            note = f"It also passes when merged with {name}."
            return structs.replace(green, notes=(*green.notes, note))
        symptom = next(iter(one_test_each(failures[0])))
        inquiry = Inquiry(experiments, symptom, merged, merged)
        said = f"Merged with {name}, it fails: {symptom.text}"
        whose: dict[Seen, Whose] = {"red": "base", "green": "clash", "no such test": "clash"}
        with experiments.judged_by(inquiry.verdict):
            is_steady = inquiry.verdict(experiments.run(merged, "that merge again")) == "red"
            found = whose.get(_Sides(inquiry, tip).seen("base")) if is_steady else None
        experiments.watcher.found(said)
        return _told(green, Answer(found, f"{said} (to diagnose that, merge {name})."), tip)
    return green


def _told(diagnosis: Diagnosis, found: Answer, tip: str) -> Diagnosis:
    return structs.replace(diagnosis, whose=found.whose, whose_reason=found.reason, base=tip)


def _merged_with(experiments: Experiments, red: World, tip: str) -> World | None:
    git = experiments.workspace.git
    with_changes = git.text("commit-tree", red.tree, "-p", red.commit, "-m", "Red state")
    tree = merged_tree(git, with_changes, tip)
    return replace(red, tree=tree) if tree else None


class _Sides:
    def __init__(self, inquiry: Inquiry, tip: str, *, twice: bool = False) -> None:
        """`twice`: no proof vouches that one green run is not luck."""
        self._inquiry, self._twice, self._git = inquiry, twice, inquiry.experiments.workspace.git
        self.tip, self.name = tip, inquiry.experiments.request.base_name
        self._head, self._check = inquiry.red.commit, Check(inquiry)
        # A red state that needs the user's own tree has no counterpart on another commit.
        self.can_run = inquiry.suite.place == "checkout" and not inquiry.suite.toggled

    @classmethod
    def of(cls, inquiry: Inquiry, *, twice: bool = False) -> "_Sides | None":
        tip = inquiry.experiments.request.base
        return cls(inquiry, tip, twice=twice) if tip else None

    def origin_of(self, found: Diagnosis) -> Origin:
        if found.family == "chance" and found.rate and not found.commit:
            return "chance"
        if found.status != "proven":
            return "unknown"
        clashing = [each.commit for each in found.related_commits if each.role == "clash"]
        commits = filter(None, (found.commit, *clashing))
        on_base = {is_ancestor(self._git, commit, self.tip) for commit in commits}
        if found.uncommitted or on_base == {False}:
            return "branch"
        if on_base:
            return "base" if on_base == {True} else "both"
        return "unknown" if found.family in ("code", "order") else "outside"

    def seen(self, side: Side) -> Seen:
        if (place := self._place(side)) is None:
            return "no such state"
        inquiry, (tree, commit, what) = self._inquiry, place
        if self._check.is_missing_from(tree):
            return "no such test"
        # The narrowed loop may name something that this side lacks, such as a polluting test.
        for loop in dict.fromkeys([inquiry.red, inquiry.suite]):
            world = replace(loop, tree=tree, commit=commit)
            verdict = inquiry.probe(world, what)
            if verdict == "green" and self._twice and len(inquiry.verdicts(world)) < 2:
                with suppress(OutOfBudget):
                    inquiry.experiments.run(world, f"{what}, again")
                verdict = inquiry.probe(world, what)
            if verdict != "other":
                break
        return verdict

    def _place(self, side: Side) -> tuple[str, str, str] | None:
        """Its tree, its commit and what to call the run."""
        git, name = self._git, self.name
        if side == "base":
            return tree_of(git, self.tip), self.tip, f"the tip of {name}"
        if side == "fork":
            fork = git.text("merge-base", self.tip, self._head)
            return tree_of(git, fork), fork, f"where this branch left {name}"
        if side == "merged":
            world = _merged_with(self._inquiry.experiments, self._inquiry.red, self.tip)
            return (world.tree, world.commit, f"merged with {name}") if world else None
        if (last := self._last_merge()) is None:
            return None
        merge, ours, theirs = last
        if side == "alone":
            return tree_of(git, ours), ours, f"this branch, before its merge with {name}"
        tree = merged_tree(git, ours, theirs)
        return (tree, merge, f"its merge with {name}, made again") if tree else None

    def _last_merge(self) -> tuple[str, str, str] | None:
        """With its parent on the branch, and its parent on the base."""
        merges = ("--topo-order", "--min-parents=2", "--max-parents=2", "--parents")
        for line in self._git.text("rev-list", *merges, self._head, f"^{self.tip}").splitlines():
            merge, *parents = line.split()
            theirs = [each for each in parents if is_ancestor(self._git, each, self.tip)]
            if len(theirs) == 1:
                return merge, next(each for each in parents if each != theirs[0]), theirs[0]
        return None
