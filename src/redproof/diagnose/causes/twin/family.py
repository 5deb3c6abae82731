"""A file that git ignores causes it, or the lack of one that a sparse checkout leaves out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.environment.describe import subject, surface
from redproof.diagnose.causes.twin.age import commit_of_their_day
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.diagnose.search import minimal
from redproof.diagnose.sources import Sources
from redproof.git.trees import tree_of
from redproof.loop.twin import listed
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis, Verdict

# Where the loop cannot run without some of the files, this many parts of them are tried.
MAX_PARTS = 6

HYPOTHESIS = Hypothesis(
    "environment",
    claim="A file that only your tree has, or lacks, causes it",
    prediction="the same code is green with the files of a fresh clone",
)


def lead(inquiry: Inquiry) -> Lead | None:
    # First, because the commit that began to read such a file also switches the failure.
    return Lead(HYPOTHESIS, 0.9) if _suspects(inquiry) else None


def dismiss(inquiry: Inquiry) -> Ruling:
    return Ruling("untested", "no run was made without those files")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    suspects = _suspects(inquiry)
    parts, tried = [suspects], 0
    while parts and tried <= MAX_PARTS:
        part, tried = parts.pop(0), tried + 1
        verdict = _probe(inquiry, part)
        if verdict == "green":
            found = minimal(part, lambda chosen: _probe(inquiry, chosen) == "green")
            return _judged(inquiry, sorted(found or part))
        if verdict == "red":
            inquiry.experiments.workspace.twin.stop_lending_remade(part)
        if verdict == "red" and part == suspects:
            witness = flipped(inquiry.red, part), verdict
            return ruled_out(None, f"it also fails {_undone(inquiry, part)}", witness)
        if verdict == "other" and len(part) > 1:
            parts += part[: len(part) // 2], part[len(part) // 2 :]
    return Ruling("untested", f"it cannot be judged {_undone(inquiry, suspects)}")


def flipped(world: World, names: Collection[str]) -> World:
    return replace(world, toggled=tuple(sorted(set(world.toggled) ^ set(names))))


def _suspects(inquiry: Inquiry) -> list[str]:
    twin = inquiry.experiments.workspace.twin
    return [*inquiry.red.toggled, *twin.ignored.data, *twin.likeness.absent]


def _probe(inquiry: Inquiry, names: Collection[str]) -> Verdict:
    return inquiry.probe(flipped(inquiry.red, names), _undone(inquiry, sorted(names)))


def _undone(inquiry: Inquiry, names: Sequence[str]) -> str:
    ignored, absent = _split(inquiry, names)
    said = [f"without {listed(ignored)}"] if ignored else []
    return " and ".join(said + ([f"with {listed(absent)} checked out"] if absent else []))


def _split(inquiry: Inquiry, names: Sequence[str]) -> tuple[list[str], list[str]]:
    absent = inquiry.experiments.workspace.twin.likeness.absent
    return [name for name in names if name not in absent], [n for n in names if n in absent]


def _judged(inquiry: Inquiry, names: list[str]) -> Candidate | Ruling:
    """Files with which the loop once passed are a condition of the failure, and not its cause."""
    workspace, off = inquiry.experiments.workspace, flipped(inquiry.red, names)
    is_data = set(names) <= set(workspace.twin.ignored.data) and not inquiry.red.toggled
    if is_data and (commit := commit_of_their_day(workspace, names)):
        then = replace(inquiry.red, tree=tree_of(workspace.git, commit), commit=commit)
        if inquiry.probe(then, f"commit {commit[:10]}") == "green":
            fact = f"It passes {_undone(inquiry, names)}, which git ignores."
            inquiry.learn(fact, (off, "green"))
            workspace.notes.append(fact)
            claim = f"A change to {listed(names)} broke it"
            return ruled_out(claim, f"{commit[:10]} passes with the same", (then, "green"))
    ignored, absent = _split(inquiry, names)
    because = [f"your {listed(ignored)}, which git ignores"] if ignored else []
    because += [f"your sparse checkout, which leaves out {listed(absent)}"] if absent else []
    advice = [f"Move {listed(ignored)} away, or bring it up to date."] if ignored else []
    advice += [f"Add {listed(absent)} with `git sparse-checkout add`."] if absent else []
    return Candidate(
        off=off,
        off_label=_undone(inquiry, names),
        on_label="as your tree is",
        cause=f"{subject(inquiry)} fails because of {', and '.join(because)}: "
        f"the same code passes {_undone(inquiry, names)}.",
        key=cause_key("ignored", names, surface(inquiry, Sources(inquiry))),
        suggestion=" ".join(advice),
    )
