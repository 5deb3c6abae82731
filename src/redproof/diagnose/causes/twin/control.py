"""Hold a checkout's answer against the user's own tree. If the two disagree, that is the answer."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from redproof.diagnose import trace
from redproof.diagnose.experiments import Experiments, OutOfBudget, Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.lookahead import WATCHED
from redproof.diagnose.search import minimal
from redproof.loop.judge import judge
from redproof.loop.symptom import Symptom, symptoms
from redproof.loop.twin import listed
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict

# A disagreement is seen this many times, in turns, before it is put down to anything but chance.
TURNS = 4
IN_THE_TREE = "the control, in your own tree"
_ADVICE = "Set `build` under [loop] to what makes it, or list it in `copy` if no commit changes it."
_ELSEWHERE = "Run it in a fresh clone to see the same; TMPDIR sets where checkouts are made."


class Disagreement(Exception):
    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(problem)
        self.problem, self.advice = problem, advice


def confirm_red(inquiry: Inquiry) -> None:
    """Raises Disagreement if the red of the checkout is not the user's."""
    experiments, twin = inquiry.experiments, inquiry.experiments.workspace.twin
    if inquiry.red.toggled:
        return  # the failure was seen in the tree first
    errors = [failure.message for failure in inquiry.symptom.failures] or [inquiry.symptom.text]
    seen = _in_the_tree(inquiry)
    if seen == "red":
        return
    if seen is not None:
        raise _explained(inquiry, seen)
    _note_no_control(experiments)
    is_meant = inquiry.symptom.expect or experiments.request.logged
    if not is_meant and (touched := twin.touched_by("\n".join(errors))):
        raise Disagreement(
            f"It fails in a checkout, perhaps only because {touched}.",
            f"{_ADVICE if touched.startswith('it lacks') else _ELSEWHERE} If this is the failure "
            "that you meant, give its text to --expect.",
        )


def is_red_in_the_tree(inquiry: Inquiry) -> bool:
    """Make the control now, traced, so that it serves as the second look at the red state too."""
    experiments, world = inquiry.experiments, replace(inquiry.red, place="tree")
    if inquiry.red.toggled or experiments.past(world):
        return False
    trial = _control(experiments, world, trace.INJECT | WATCHED)
    if trial is None or inquiry.verdict(trial) == "other":  # perhaps only for being traced
        experiments.discard(experiments.past(world))
    return "red" in inquiry.verdicts(world)


def red_only_in_the_tree(experiments: Experiments) -> tuple[World, Trial] | None:
    """After a checkout did not fail: a world that fails as the user's tree does, if that fails."""
    workspace, expect = experiments.workspace, experiments.request.expect
    red, control = workspace.red, replace(workspace.red, place="tree")
    try:
        trial = _control(experiments, control)
    except OutOfBudget:
        workspace.notes.append("the budget ran out before a control run in your own tree")
        return None
    if trial is None:
        _note_no_control(experiments)
    if trial is None or not (shown := symptoms(trial.outcome, expect)):
        return None
    if workspace.is_tree_unlike_red():
        _note_no_control(experiments)
        workspace.notes.append(f"it fails in your own tree: {shown[0].text}")
        return None
    whole = replace(red, toggled=tuple(sorted(workspace.twin.spare())))
    failed = runs = 1
    for _ in range(TURNS):
        # The plain one goes first, or a flake would be put down to the files.
        for world in dict.fromkeys([red, whole]):
            what = "with all that git ignores" if world.toggled else "the command as given"
            if _shows(again := experiments.run(world, what), shown, expect):
                return world, again
        trial, runs = experiments.run(control, IN_THE_TREE), runs + 1
        failed += bool(symptoms(trial.outcome, expect))
    how_often = "each time" if failed == runs else f"in {failed} of {runs} runs, so it may be flaky"
    raise Disagreement(
        f"It fails in your tree {how_often} ({shown[0].text}), and never in a checkout of it. "
        f"A checkout differs in this: {'; '.join(workspace.twin.differences())}.",
        _ELSEWHERE if failed == runs else "Run again with a larger --tries.",
    )


def _shows(trial: Trial, wanted: list[Symptom], expect: str | None) -> bool:
    return bool(symptoms(trial.outcome, expect)) and any(
        judge(symptom, trial.outcome).verdict == "red" for symptom in wanted
    )


def _control(
    experiments: Experiments, world: World, inject: Mapping[str, str] | None = None
) -> Trial | None:
    """None if there can be no control, which the run itself may show."""
    workspace = experiments.workspace
    if workspace.why_no_control():
        return None
    trial = experiments.run(world, IN_THE_TREE + ", built" * (world.place == "built tree"), inject)
    return None if workspace.why_no_control() else trial


def _in_the_tree(inquiry: Inquiry) -> Verdict | None:
    """Red if it is ever red there. None if there is no control."""
    experiments, workspace = inquiry.experiments, inquiry.experiments.workspace
    plain, built = (replace(inquiry.red, place=place) for place in ("tree", "built tree"))
    if "red" in inquiry.verdicts(plain):
        return "red"
    for turn in range(TURNS * inquiry.clean_runs):
        world = built if turn == 1 else plain
        if (trial := _control(experiments, world)) is None:
            return None
        if inquiry.verdict(trial) == "red":
            if world == built and workspace.twin.project.builds:
                workspace.notes.append("your tree showed this failure only once it was built anew")
            return "red"
        if not turn and workspace.is_tree_unlike_red():
            return None
        if not inquiry.rate:
            inquiry.rerun(inquiry.red, "the red state again")
    return inquiry.verdicts(plain)[-1]


def _explained(inquiry: Inquiry, theirs: Verdict) -> Disagreement:
    """Lend the checkout what it lacks, until it does as the user's tree does."""
    twin = inquiry.experiments.workspace.twin
    outcome = inquiry.experiments.past(replace(inquiry.red, place="tree"))[-1].outcome
    there = "passes" if theirs == "green" else f"fails another way ({outcome.summary})"
    problem = f"In your tree it {there}. Only a checkout fails with: {inquiry.symptom.text}."

    def agrees(names: Collection[str]) -> bool:
        world = replace(inquiry.red, toggled=tuple(sorted(names)))
        return inquiry.probe(world, f"with your {listed(sorted(names))}") == theirs

    spare = twin.spare()
    if spare and agrees(spare):
        names = sorted(minimal(spare, agrees) or spare)
        why = twin.ignored.withheld[names[0]]
        return Disagreement(
            f"{problem} The difference is {listed(names)} ({why}), which you have but git ignores.",
            _ADVICE,
        )
    differences = "; ".join(twin.differences())
    return Disagreement(f"{problem} A checkout differs in this: {differences}.", _ELSEWHERE)


def _note_no_control(experiments: Experiments) -> None:
    workspace = experiments.workspace
    if workspace.twin.is_of_tree:
        workspace.twin.project.note(
            f"no control run in your own tree, as {workspace.why_no_control()}. "
            f"A checkout differs in this: {'; '.join(workspace.twin.differences())}"
        )
