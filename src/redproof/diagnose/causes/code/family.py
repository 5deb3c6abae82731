"""A change to the repository's files broke it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code import own_day
from redproof.diagnose.causes.code.candidate import candidate, related
from redproof.diagnose.causes.code.carry import Check
from redproof.diagnose.causes.code.checking import Checking
from redproof.diagnose.causes.code.clash import Clashes
from redproof.diagnose.causes.code.expectations import EditedExpectation, Expectations
from redproof.diagnose.causes.code.hints import hints_for
from redproof.diagnose.causes.code.history import Break, History, LaterEdit, NoGreen
from redproof.diagnose.causes.code.no_green import MEND_THE_SOURCE, Edge, ruling_on
from redproof.diagnose.causes.code.timeline import Revision, subject_of
from redproof.diagnose.causes.code.undo import PartCure, Undo, UndoFinder
from redproof.diagnose.causes.code.units import Unit, units_between
from redproof.diagnose.causes.dependency import own_day as packages_own_day
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import Sample, compare
from redproof.loop.world import World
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


def first_experiment(inquiry: Inquiry) -> World | None:
    return History(inquiry, hints_for(inquiry), Check(inquiry)).first_look()


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    try:
        found = packages_own_day.last_commit_passed(inquiry) or _Search(inquiry).run()
        if isinstance(found, Candidate) and inquiry.rise:
            return replace(found, partial=True)
        return found
    finally:
        inquiry.rise = None


def _with_edge(found: Candidate | Ruling, edge: Edge | None) -> Candidate | Ruling:
    """Where the check never passed, the commit that first fails this way is the best clue."""
    if edge is None or edge.oldest.uncommitted:
        return found
    if isinstance(found, Ruling):
        return replace(found, answer=found.answer and f"{found.answer} {edge}")
    if found.commit == edge.oldest.commit:
        return found
    return replace(found, notes=(*found.notes, f"No older source passed today's test. {edge}"))


def _only_the_assertion(found: Break, cure: PartCure) -> Ruling:
    reason = (
        f"the test then fails further on, as it does at {found.green.name}: "
        f"{one_line(cure.next_error, 150).rstrip('.')}"
    )
    return Ruling(
        "inconclusive",
        f"undoing a part of {found.red.name} passes the failing assertion, but {reason}",
        "Mend that too, or split the test, and run again.",
        answer=f"The failing assertion turns red with {found.red.name}. {cure.cause} Undoing that "
        f"passes it, but {reason}.",
    )


class _Search:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._git = inquiry, inquiry.experiments.workspace.git
        self._hints, self._check = hints_for(inquiry), Check(inquiry)
        self._checking = Checking(inquiry, self._check.frozen)
        self._expectations = Expectations(inquiry, self._check)
        self._clashes = Clashes(inquiry, self._hints, self._check)

    def run(self) -> Candidate | Ruling:
        if edited := self._expectations.edited_lately():
            return self._blame_expectation(edited)
        history = History(self._inquiry, self._hints, self._check)
        history.after_break = lambda found: self._finder(history, found).first_guess()
        found = history.find_break()
        if isinstance(found, Break):
            return self._in_source(history, found)
        if not found.undecided and (blamed := self._in_tests(found)):
            return _with_edge(blamed, Edge.of(self._inquiry, history, found))
        if not found.undecided and (blamed := self._in_a_clash(found)):
            return blamed
        return ruling_on(self._inquiry, history, self._check, found)

    def _in_source(self, history: History, found: Break) -> Candidate | Ruling:
        inquiry = self._inquiry
        with inquiry.expecting(lambda: history.after_break(found)):
            if ruling := self._excuse(history, found):
                return ruling
            edited = self._expectations.edited_since(history, found)
        if edited:
            return self._blame_expectation(edited)
        self._announce(history, found)
        undo = self._finder(history, found).in_source()
        if undo is None:
            return self._cannot_undo(history, found)
        if isinstance(undo, PartCure):
            return _only_the_assertion(found, undo)
        if self._checking.roles(units := self._units(undo)):
            return self._in_the_check(found, undo, units, self._check)
        blamed = candidate(inquiry, undo, self._hints)
        clashing = self._clashes.behind(history, found) if undo.culprit == found.red else ()
        return self._with_clash(blamed, found.red, clashing)

    def _in_tests(self, searched: NoGreen) -> Candidate | Ruling | None:
        """No source passes today's tests, so let each commit bring its own."""
        history = History(self._inquiry, self._hints, None)
        found = history.find_break(skip=lambda each: self._check.is_missing_from(each.tree))
        if isinstance(found, NoGreen):
            return None
        undo = self._finder(history, found).with_its_tests()
        if undo is None:
            return self._cannot_undo(history, found)
        if self._checking.roles(units := self._units(undo)):
            # A script may hold the source too, and then no older source was run with its check.
            was_held = all(self._check.frozen.is_test(unit.file.path) for unit in units)
            was_tried = was_held and set(searched.seen.values()) == {"red"}
            return self._in_the_check(found, undo, units, None, was_tried=was_tried)
        if ruling := self._excuse(history, found):
            return ruling
        self._announce(history, found)
        return candidate(self._inquiry, undo, self._hints)

    def _in_the_check(
        self,
        found: Break,
        undo: Undo,
        units: Sequence[Unit],
        check: Check | None,
        *,
        was_tried: bool = False,
    ) -> Candidate | Ruling:
        """Undoing a change to the check mends nothing, so that change is tried on older commits."""
        inquiry, roles = self._inquiry, self._checking.roles(units)
        edit = LaterEdit(undo.tree, inquiry.red.tree, found.green)
        earlier = History(inquiry, self._hints, check, edit)
        if roles != {"rules"} and not was_tried and (older := earlier.break_before(found)):
            if edited := self._expectations.overruling(earlier, older, undo.tree):
                return self._blame_expectation(edited)
            if ruling := self._excuse(earlier, older):
                return ruling
            self._announce(earlier, older)
            mended = self._finder(earlier, older).in_source()
            if isinstance(mended, Undo) and not self._checking.roles(self._units(mended)):
                return candidate(inquiry, mended, self._hints)
            return self._cannot_undo(earlier, older)
        if "step" in roles or (roles == {"test"} and self._checking.adds_a_check(units)):
            inquiry.last_green = None  # it was green for want of the check
            inquiry.commits.clear()
            reason = (
                f"the failing check came with {found.red.name}, in {units[0].file.path}, and no "
                "source was found that passes it; only switching the check off turns it green"
            )
            answer = f"This check has not been seen to pass: {reason}."
            return Ruling("inconclusive", reason, MEND_THE_SOURCE, answer=answer)
        own = History(inquiry, self._hints, check)
        if ruling := self._excuse(own, found):
            return ruling
        self._announce(own, found)
        what = "the test's own change" if "test" in roles else "a change to the checker's rules"
        return candidate(inquiry, undo, self._hints, f"Only {what} explains the failure")

    def _in_a_clash(self, searched: NoGreen) -> Candidate | None:
        clash = self._clashes.with_the_checks_commit(searched)
        if clash is None:
            return None
        history, older, arrival = clash
        if self._excuse(history, older):
            return None
        undo = self._finder(history, older).in_source()
        if not (isinstance(undo, Undo) and undo.culprit) or self._checking.roles(self._units(undo)):
            return None
        blamed = candidate(self._inquiry, undo, self._hints)
        return self._with_clash(replace(blamed, commit=arrival.commit), arrival, [undo.culprit])

    def _blame_expectation(self, edited: EditedExpectation) -> Candidate | Ruling:
        own = History(self._inquiry, self._hints, None)
        if ruling := self._excuse(own, edited.made):
            return ruling
        self._announce(own, edited.made)
        undo = Undo(edited.tree, edited.made.red)
        if edited.earlier is None:
            opening = "Only the test's own change explains the failure"
            return candidate(self._inquiry, undo, self._hints, opening)
        note = (
            "The test passed until its expectation was edited. It now asks for the behaviour from "
            f"before {edited.earlier[:10]}: if that is meant, change the source and not the test."
        )
        blamed = candidate(self._inquiry, undo, self._hints, "The test's expectation was edited")
        return replace(
            blamed,
            related_commits=(related(self._git, edited.earlier, "earlier"),),
            notes=(note, *blamed.notes),
        )

    def _excuse(self, history: History, found: Break) -> Ruling | None:
        """Why the commit where it turns red is not to blame for that."""
        inquiry = self._inquiry
        culprit, lines = found.red, self._checking.launch_lines
        red, green = history.world(culprit), history.world(found.green)
        ruling = own_day.passed_on_its_day(inquiry, culprit, red)
        ruling = ruling or packages_own_day.passed_with_its_packages(inquiry, culprit, red)
        ruling = ruling or own_day.fails_by_its_commit(inquiry, lines, culprit, green)
        if ruling:
            inquiry.last_green = None  # it says nothing of what the commit began to use
            inquiry.commits.clear()
        return ruling

    def _announce(self, history: History, found: Break) -> None:
        red = found.red
        if self._inquiry.rate:
            # A change of load looks just like this, so only the proof can make it a fact.
            self._inquiry.experiments.watcher.found(f"It may fail more often since {red.name}.")
            return
        self._inquiry.last_green = found.green.commit
        subject = "" if red.uncommitted else f" ({one_line(subject_of(self._git, red.commit), 60)})"
        between = f"; {count(len(found.untestable), 'commit')} in between cannot be tested"
        self._inquiry.learn(
            f"It turns red with {red.name}{subject}, and is green at {found.green.name}"
            f"{between if found.untestable else ''}.",
            (history.world(found.green), "green"),
        )

    def _with_clash(
        self, blamed: Candidate, culprit: Revision, clashing: Sequence[Revision]
    ) -> Candidate:
        if not clashing:
            return blamed
        if len(clashing) == 2:
            said = f"Neither side fails before the merge: {clashing[0].name} and {clashing[1].name}"
            said += " fail only together."
        else:
            said = f"{culprit.name} passes if it is made before {clashing[0].name}: the two fail"
            said += " only together."
        return replace(
            blamed,
            related_commits=tuple(related(self._git, each.commit, "clash") for each in clashing),
            notes=(f"{said} Either may be the one to change.", *blamed.notes),
        )

    def _finder(self, history: History, found: Break) -> UndoFinder:
        return UndoFinder(self._inquiry, history, found, self._hints, self._check)

    def _units(self, undo: Undo) -> list[Unit]:
        return units_between(self._git, undo.tree, self._inquiry.red.tree)

    def _cannot_undo(self, history: History, found: Break) -> Ruling:
        inquiry, green, red = self._inquiry, found.green, found.red
        inquiry.doubted = history.world(red)
        seen = f"it is green at {green.name} and red at {red.name}"
        if inquiry.rate:

            def run(revision: Revision) -> Sample:
                what = f"commit {revision.name}, in turns"
                return inquiry.sample(inquiry.rerun(history.world(revision), what))

            rates = compare(partial(run, red), partial(run, green))
            if not rates.falls:
                reason = "a commit seemed to fail more often than its parent, but not in turns"
                return Ruling("inconclusive", reason, "Run again while the load is steady.")
            inquiry.last_green = None if rates.after.red else green.commit
            seen = (
                f"it is red in {rates.after.red} of {rates.after.judged} at {green.name} and in "
                f"{rates.before.red} of {rates.before.judged} at {red.name}"
            )
        return Ruling(
            "inconclusive",
            f"{seen}, but no part of that change could be undone on today's state, with today's "
            "tests, to turn it green",
            f"Mend today's source where {red.name} changed it, and try that with "
            "`redproof probe --diff`.",
        )
