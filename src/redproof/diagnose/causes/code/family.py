"""A change to the repository's files broke it."""

import re
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code.checking import Checking, Role
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.describe import describe
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import Hints, hints_for
from redproof.diagnose.causes.code.history import Break, History, NewCheck
from redproof.diagnose.causes.code.timeline import subject_of
from redproof.diagnose.causes.code.undo import Undo, UndoFinder
from redproof.diagnose.causes.code.units import Unit, units_of
from redproof.diagnose.causes.code.values import watch
from redproof.diagnose.causes.dependency.locks import is_lock
from redproof.diagnose.inquiry import Inquiry
from redproof.git.command import Git
from redproof.git.patches import moved_submodules, patch_between
from redproof.git.trees import changed_entries
from redproof.model.diagnosis import Hypothesis
from redproof.text import count, one_line

HYPOTHESIS = Hypothesis(
    "code",
    claim="A change to the code broke it",
    prediction="an earlier commit is green, undoing the change turns today's state green, and "
    "making it again turns it red",
)


def lead(inquiry: Inquiry) -> Lead:
    return Lead(HYPOTHESIS, 0.6)


def dismiss(inquiry: Inquiry) -> Ruling:
    if inquiry.cured is None or inquiry.cured.tree != inquiry.red.tree:
        return Ruling("untested", "a cheaper patch was proven first")
    reason = "today's code passes, unchanged, once the proven cause is removed"
    return ruled_out("The code alone is at fault", reason, (inquiry.cured, "green"))


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    hints, frozen = hints_for(inquiry), FrozenTests.of(inquiry)
    history = History(inquiry, hints, frozen)
    found = history.find_break()
    tests_changed = isinstance(found, Ruling)
    if isinstance(found, Ruling):
        # No source passes today's tests, so let each commit bring its own.
        history = History(inquiry, hints, None)
        ruling, found = found, history.find_break()
        if isinstance(found, Ruling) and inquiry.experiments.blind:
            return Ruling(
                "inconclusive",
                f"earlier commits could not be run as they were: {inquiry.experiments.blind}",
                "Set `build` under [loop] to the command that makes it from the source.",
            )
        if isinstance(found, Ruling):
            return found if found.result == "inconclusive" else ruling
    _note(inquiry, found)
    finder = UndoFinder(inquiry, history, found, hints)
    undo = finder.with_its_tests(frozen) if tests_changed else finder.in_source()
    if undo is None:
        return Ruling(
            "inconclusive",
            f"it is green at {found.green.name} and red at {found.red.name}, but no part of that "
            "change could be undone on today's state, with today's tests, to turn it green",
            f"Find a patch against {found.red.name} that turns the loop green, and give it to "
            "`redproof probe --diff`.",
        )
    checking, units = Checking(inquiry, frozen), _units(inquiry, undo)
    roles = checking.roles(units)
    if roles - {"rules"} and not all(frozen.is_test(unit.file.path) for unit in units):
        # It could not be held as a file is, so make the same edit to each earlier commit.
        check = NewCheck(found, undo.tree)
        earlier = History(inquiry, hints, None if tests_changed else frozen, check)
        if older := earlier.break_before(found):
            in_source = UndoFinder(inquiry, earlier, older, hints)
            if (mended := in_source.in_source()) and not checking.roles(_units(inquiry, mended)):
                _note(inquiry, older)
                return _candidate(inquiry, mended, in_source.hints, set())
    # A runner tells when a test is gone. Elsewhere, an assertion is the test.
    if "step" in roles or (
        roles == {"test"}
        and checking.adds_assertions(units)
        and (not inquiry.symptom.tests or (tests_changed and finder.came_with_its_source(frozen)))
    ):
        return _never_passed(inquiry, found, units[0].file.path)
    return _candidate(inquiry, undo, finder.hints, roles)


def _units(inquiry: Inquiry, undo: Undo) -> list[Unit]:
    delta = Delta(inquiry.experiments.workspace.git, undo.tree, inquiry.red.tree)
    return [unit for file in delta.files for unit in units_of(delta, file).units]


def _never_passed(inquiry: Inquiry, found: Break, path: str) -> Ruling:
    inquiry.last_green = None  # it was green for want of the check
    return Ruling(
        "inconclusive",
        f"the failing check came with {found.red.name}, in {path}, and no source was found that "
        "passes it; only switching the check off turns it green",
        "Give `redproof probe --diff` a change to the source. A check that has never passed has "
        "no commit to blame.",
    )


def _note(inquiry: Inquiry, found: Break) -> None:
    inquiry.last_green = found.green.commit
    between = f" ({count(len(found.untestable), 'commit')} in between cannot be tested)"
    inquiry.learn(
        f"It is green at {found.green.name} and red at {found.red.name}"
        f"{between if found.untestable else ''}."
    )


def _candidate(inquiry: Inquiry, undo: Undo, hints: Hints, roles: set[Role]) -> Candidate:
    git, red = inquiry.experiments.workspace.git, inquiry.red.tree
    off = inquiry.with_tree(undo.tree)
    # The cured tree has its own line numbers, so the last green commit's trace does not fit it.
    described = describe(Delta(git, undo.tree, red), replace(hints, green=inquiry.trace_of(off)))
    cause = described.cause
    if roles:
        what = "the test's own change" if "test" in roles else "a change to the checker's rules"
        cause = f"Only {what} explains the failure: {re.sub('^In ', 'in ', cause)}"
    culprit = undo.culprit
    return Candidate(
        off=off,
        off_label="with the patch",
        cause=cause,
        key=described.key,
        evidence=described.evidence,
        patch=patch_between(git, red, undo.tree),
        commit=culprit.commit if culprit and not culprit.uncommitted else None,
        uncommitted=bool(culprit and culprit.uncommitted),
        suggestion=_submodule_advice(inquiry, undo) or _install_advice(inquiry, undo),
        notes=_several_commits(git, undo.authors),
        watch=watch(described.units[0]) if inquiry.can_trace else None,
    )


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
