"""A change to the repository's files broke it."""

from dataclasses import replace

from redproof.diagnose.changes.cure import Cure, CureFinder
from redproof.diagnose.changes.delta import Delta, patch_between
from redproof.diagnose.changes.describe import describe
from redproof.diagnose.changes.held import Held
from redproof.diagnose.changes.hints import Hints
from redproof.diagnose.changes.history import Break, History
from redproof.diagnose.changes.symptom_hints import hints_for
from redproof.diagnose.changes.values import watch
from redproof.diagnose.families.base import Candidate, Lead, Ruling
from redproof.diagnose.inquiry import Inquiry
from redproof.model.diagnosis import Hypothesis
from redproof.text import count

HYPOTHESIS = Hypothesis(
    "code",
    claim="A change to the code broke it",
    prediction="an earlier commit is green, undoing the change turns today's state green, and "
    "making it again turns it red",
)


def lead(inquiry: Inquiry) -> Lead:
    return Lead(HYPOTHESIS, 0.6)


def dismiss(inquiry: Inquiry) -> Ruling:
    if inquiry.cured and inquiry.cured.tree != inquiry.red.tree:
        return Ruling("untested", "a cheaper patch was proven first")
    return Ruling("rejected", "today's code passes, unchanged, once the proven cause is removed")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    hints, held = hints_for(inquiry), Held.of(inquiry)
    history = History(inquiry, hints, held)
    found = history.find_break()
    tests_changed = isinstance(found, Ruling)
    if isinstance(found, Ruling):
        # No source passes today's tests, so let each commit bring its own.
        history = History(inquiry, hints, None)
        ruling, found = found, history.find_break()
        if isinstance(found, Ruling) and inquiry.trials.blind:
            return Ruling(
                "inconclusive",
                f"earlier commits could not be run as they were: {inquiry.trials.blind}",
                "Set `build` under [loop] to the command that makes it from the source.",
            )
        if isinstance(found, Ruling):
            return found if found.result == "inconclusive" else ruling
    _note(inquiry, found)
    finder = CureFinder(inquiry, history, found, hints)
    cure = finder.with_its_tests(held) if tests_changed else finder.in_source()
    if cure is None:
        return Ruling(
            "inconclusive",
            f"it is green at {found.green.name} and red at {found.red.name}, but no part of that "
            "change could be undone on today's state, with today's tests, to turn it green",
            f"Find a patch against {found.red.name} that turns the loop green, and give it to "
            "`redproof probe --patch`.",
        )
    return _candidate(inquiry, cure, finder.hints, held)


def _note(inquiry: Inquiry, found: Break) -> None:
    inquiry.last_green = found.green.commit
    between = f" ({count(len(found.untestable), 'commit')} in between cannot be tested)"
    inquiry.learn(
        f"It is green at {found.green.name} and red at {found.red.name}"
        f"{between if found.untestable else ''}."
    )


def _candidate(inquiry: Inquiry, cure: Cure, hints: Hints, held: Held) -> Candidate:
    git, red = inquiry.trials.lab.git, inquiry.red.tree
    off = inquiry.with_tree(cure.tree)
    # The cured tree has its own line numbers, so the last green commit's trace does not fit it.
    described = describe(Delta(git, cure.tree, red), replace(hints, green=inquiry.trace_of(off)))
    cause = described.cause
    if all(held.is_test(unit.file.path) for unit in described.units):
        cause = f"Only the test's own change explains the failure: {cause.replace('In ', 'in ', 1)}"
    culprit = cure.culprit
    if culprit is None:
        inquiry.learn("No single commit could be shown to have brought these lines.")
    return Candidate(
        off=off,
        off_label="with the patch",
        cause=cause,
        key=described.key,
        evidence=described.evidence,
        patch=patch_between(git, red, cure.tree),
        commit=culprit.commit if culprit and not culprit.uncommitted else None,
        uncommitted=bool(culprit and culprit.uncommitted),
        watch=watch(described.units[0]) if inquiry.can_trace else None,
    )
