"""A cause is proven on the minimised loop. What does its cure do to the command as given?

It may cure other failures too, and it may break tests that passed.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import structs

from redproof.diagnose import trace
from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.causes.code.revert import Revert
from redproof.diagnose.experiments import OutOfBudget
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.reproduce import one_test_each
from redproof.git.patches import patch_between
from redproof.git.trees import changed_entries
from redproof.loop.judge import judge
from redproof.loop.narrowing import narrow
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import HANDFUL, Symptom, symptoms
from redproof.loop.world import World
from redproof.model.diagnosis import Diagnosis
from redproof.text import count

# Each wider patch costs a run of the whole command.
MAX_WIDENINGS = 2


@dataclass(frozen=True)
class Damage:
    """What fails with a patch, and did not in the red run."""

    broken: tuple[Symptom, ...]  # these pass without it
    unexplained: tuple[Symptom, ...]  # the red state does not get as far

    @property
    def names(self) -> tuple[str, ...] | None:
        return None if self.unexplained and not self.broken else _names(self.broken)


HARMLESS = Damage((), ())


def start_ahead(inquiry: Inquiry, suspect: Candidate) -> None:
    """The whole command is the longest run that is left, and need not wait for the proof."""
    experiments, whole = inquiry.experiments, replace(suspect.off, command=inquiry.suite.command)
    is_due = suspect.patch and suspect.off.command == inquiry.red.command
    if is_due and experiments.lookahead.confines and not experiments.past(whole):
        experiments.start(whole, None, is_free=True)


def aftermath(
    inquiry: Inquiry, diagnosis: Diagnosis, pending: Sequence[Symptom]
) -> tuple[Diagnosis, list[Symptom]]:
    """The diagnosis with all that its cure does, and those of `pending` that still need one."""
    cured = inquiry.cured
    if cured is None:
        errors = {failure.message for failure in inquiry.symptom.failures}
        alike = [s for s in pending if s.failures and {f.message for f in s.failures} == errors]
        return _with_tests(diagnosis, alike), [s for s in pending if s not in alike]
    left = list(pending)
    if cured.command != inquiry.red.command:
        return diagnosis, left
    with suppress(OutOfBudget):
        if pending:
            outcome = _whole(inquiry, cured)
            gone = [each for each in pending if judge(each, outcome).verdict == "green"]
            steady = _steadily_red(inquiry, gone)
            diagnosis = _with_tests(diagnosis, steady)
            diagnosis = _with_note(diagnosis, _on_bystanders([s for s in gone if s not in steady]))
            left = [each for each in pending if each not in gone]
        if diagnosis.patch and (cured.tree != inquiry.red.tree or cured.packages):
            for better in _patches(inquiry, diagnosis, cured):
                diagnosis = better
    return diagnosis, left


def _patches(inquiry: Inquiry, diagnosis: Diagnosis, cured: World) -> Iterator[Diagnosis]:
    """Ever better answers, so that the last one stands when the budget ends."""
    revert = Revert.of(inquiry, diagnosis) if cured.tree != inquiry.red.tree else None
    share = revert.share(cured.tree) if revert else None
    yield (diagnosis := structs.replace(diagnosis, patch_undoes=share))
    moved = revert.moved_back(cured.tree) if revert and share else None
    if revert and moved and _damage_of_wider(inquiry, replace(cured, tree=moved)) == HARMLESS:
        why = "The patch moves the quoted lines back."
        yield _widened(inquiry, diagnosis, revert, moved, HARMLESS, why)
        return
    damage = _damage(inquiry, cured)
    diagnosis = structs.replace(diagnosis, patch_breaks=damage.names)
    if damage.broken and any(each.stopped_at_failure for each in _whole(inquiry, cured).reports):
        note = "The command stops at a failure, so the patch may break tests that it did not reach."
        diagnosis = _with_note(diagnosis, note)
    yield (diagnosis := _with_note(diagnosis, _on_unexplained(damage.unexplained)))
    if revert and share and damage.broken:
        why = (
            f"Undoing only the quoted lines breaks {_listed(_names(damage.broken))}, so the patch "
            "undoes more of the commit."
        )
        for tree, less in _less_harmful(inquiry, revert, cured, damage):
            yield _widened(inquiry, diagnosis, revert, tree, less, why)


def _whole(inquiry: Inquiry, world: World, what: str = "the whole command, cured") -> Outcome:
    world, experiments = replace(world, command=inquiry.suite.command), inquiry.experiments
    return (experiments.past(world) or [experiments.run(world, what)])[-1].outcome


def _only(world: World, failures: Sequence[Symptom]) -> World:
    """A world whose command runs these failures' tests, and as little else as can be."""
    joined = _joined(failures)
    few = len(joined.tests) <= HANDFUL and all(each.tests for each in failures)
    command = narrow(joined) if few else None
    return replace(world, command=command or joined.red.command)


def _joined(failures: Sequence[Symptom]) -> Symptom:
    return replace(
        failures[0],
        tests=tuple(test for each in failures for test in each.tests),
        failures=tuple(failure for each in failures for failure in each.failures),
    )


def _shown_again(
    inquiry: Inquiry, world: World, failures: Sequence[Symptom], what: str
) -> list[Symptom]:
    """Those of a run's failures that another run of its world shows too."""
    experiments, whole = inquiry.experiments, replace(world, command=inquiry.suite.command)
    shown: list[Symptom] = []
    # A test may need those before it, so one that passes alone is tried among them.
    for again in dict.fromkeys([_only(world, failures), whole]):
        past = experiments.past(again)[again == whole :]
        inject = trace.INJECT if inquiry.can_trace and again != whole else None
        outcome = (past or [experiments.run(again, what, inject)])[-1].outcome
        shown += [s for s in failures if s not in shown and judge(s, outcome).verdict != "green"]
        if len(shown) == len(failures):
            break
    return [each for each in failures if each in shown]


def _steadily_red(inquiry: Inquiry, gone: Sequence[Symptom]) -> list[Symptom]:
    """A flake is gone from the cured run as well, so each must fail again without the cure."""
    errors = {(f.path, f.line, f.message) for f in inquiry.symptom.failures if f.line}
    alike = [s for s in gone if errors & {(f.path, f.line, f.message) for f in s.failures}]
    doubtful = [each for each in gone if each not in alike]
    what = "the other failures again"
    again = _shown_again(inquiry, inquiry.suite, doubtful, what) if doubtful else []
    if again and _never_loads_the_patch(inquiry, _only(inquiry.suite, doubtful)):
        again = []
    return [each for each in gone if each in alike or each in again]


def _never_loads_the_patch(inquiry: Inquiry, world: World) -> bool:
    git, seen = inquiry.experiments.workspace.git, inquiry.trace_of(world)
    changes = changed_entries(git, inquiry.red.tree, (inquiry.cured or inquiry.red).tree)
    return bool(changes) and all(
        change.old and seen.could_see(change.old_path) and not seen.loaded(change.old_path)
        for change in changes
    )


def _damage(inquiry: Inquiry, cured: World, *, confirm: bool = True) -> Damage:
    reds = [trial.outcome for trial in inquiry.experiments.past(inquiry.suite)]
    failed = {failure.test for red in reds for failure in red.failures if failure.test}
    failed -= set(inquiry.symptom.tests)  # a wider patch may undo the cure
    signatures = {f.signature for red in reds for f in red.failures if not f.test}
    new = [
        symptom
        for group in symptoms(_whole(inquiry, cured), None)
        for symptom in one_test_each(group)
        if not (symptom.tests and failed.issuperset(symptom.tests))
        and not (symptom.failures and signatures.issuperset(f.signature for f in symptom.failures))
    ]
    if inquiry.cured and "red" in inquiry.verdicts(
        inquiry.cured
    ):  # the flake that was there before
        own = inquiry.symptom
        new = [s for s in new if s.text != own.text and set(s.tests).isdisjoint(own.tests)]
    if confirm and 0 < len(new) <= HANDFUL and all(each.tests for each in new):
        new = _shown_again(inquiry, cured, new, "what fails with the patch, again")
    broken = [each for each in new if any(_passed_in(red, each) for red in reds)]
    unseen = [each for each in new if each not in broken and each.tests][:HANDFUL]
    if unseen and (alone := _only(inquiry.suite, unseen)) != inquiry.suite:
        outcome = inquiry.experiments.run(alone, "those tests without the patch").outcome
        broken += [each for each in unseen if _passed_in(outcome, each)]
    return Damage(tuple(broken), tuple(each for each in new if each not in broken))


def _passed_in(outcome: Outcome, symptom: Symptom) -> bool:
    if symptom.tests:
        return judge(symptom, outcome).verdict == "green"
    # A file or package that no longer loads takes its tests with it.
    before, after = (
        {place for report in each.reports for place in report.broken}
        for each in (outcome, symptom.red)
    )
    ran = outcome.tally is not None and not before
    return ran and bool(after or symptom.red.kind == "build")


def _less_harmful(
    inquiry: Inquiry, revert: Revert, cured: World, damage: Damage
) -> Iterator[tuple[str, Damage]]:
    """Trees that undo more of the commit than `cured` does, each breaking less than the last."""
    least = set(_names(damage.broken))
    for attempt in range(MAX_WIDENINGS + 1):
        broken = ([each for each in damage.broken if each.tests] or damage.broken)[:HANDFUL]
        second = replace(
            inquiry, symptom=_joined(broken), red=_only(cured, broken), rate=None, narrowed=[]
        )
        tree = revert.mending(second, in_full=attempt == MAX_WIDENINGS)
        if tree is None:
            return
        cured = replace(cured, tree=tree)
        left = _damage_of_wider(inquiry, cured)
        if left and not left.unexplained and set(_names(left.broken)) < least:
            least = set(_names(left.broken))
            yield tree, left
        damage = left or _damage(inquiry, cured, confirm=False)
        if not damage.broken:
            return


def _damage_of_wider(inquiry: Inquiry, wider: World) -> Damage | None:
    """None if it is no cure."""
    outcome = _whole(inquiry, wider, "the whole command, with a wider patch")
    is_cure = judge(inquiry.symptom, outcome).verdict == "green"
    return _damage(inquiry, wider, confirm=False) if is_cure else None


def _widened(
    inquiry: Inquiry, diagnosis: Diagnosis, revert: Revert, tree: str, damage: Damage, why: str
) -> Diagnosis:
    """The key and the quoted lines stay those of the smallest change, which is what was proven."""
    note = f"{why} The proof is of the smaller change; the whole command was run with this one."
    return structs.replace(
        _with_note(diagnosis, note),
        patch=patch_between(inquiry.experiments.workspace.git, inquiry.red.tree, tree),
        patch_breaks=damage.names,
        patch_undoes=revert.share(tree),
    )


def _on_bystanders(flaky: Sequence[Symptom]) -> str | None:
    if not flaky:
        return None
    return (
        f"Not put down to this cause: {_listed(_names(flaky))} failed in the first run, but does "
        "not follow the patch, and may be flaky."
    )


def _on_unexplained(new: Sequence[Symptom]) -> str | None:
    if not new:
        return None
    more = f" (and {count(len(new) - 1, 'more failure')})" if new[1:] else ""
    return (
        f"With the patch, the whole command goes on to another failure: {new[0].text}{more}. "
        "That was not seen to pass without the patch either."
    )


def _names(failures: Iterable[Symptom]) -> tuple[str, ...]:
    """Their tests. A file that cannot be loaded stands for the tests in it."""
    names = (s.tests or [f.path for f in s.failures[:1] if f.path] or [s.text] for s in failures)
    return tuple(dict.fromkeys(name for each in names for name in each))


def _listed(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if names[1:] else "")


def _with_tests(diagnosis: Diagnosis, failures: Iterable[Symptom]) -> Diagnosis:
    more = (test for each in failures for test in each.tests)
    return structs.replace(diagnosis, tests=(*diagnosis.tests, *more))


def _with_note(diagnosis: Diagnosis, note: str | None) -> Diagnosis:
    return structs.replace(diagnosis, notes=(*diagnosis.notes, note)) if note else diagnosis
