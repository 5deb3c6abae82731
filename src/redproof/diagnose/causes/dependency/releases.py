"""Between a package's green and red versions, the published release at which the loop turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from redproof.diagnose.causes.dependency.culprits import pinned, undone
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.versions import Drift, jump, parsed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import boundary
from redproof.loop.packages import Unreachable


@dataclass(frozen=True)
class FirstBad:
    drift: Drift
    passes: str | None  # the versions nearest to each other that were seen green and red
    fails: str | None
    doubt: str | None = None  # why a release between the two may be the first bad one
    is_in_the_way: bool = False  # today's version brings another error, not the one under study

    @property
    def first_bad(self) -> str | None:
        return self.fails if self.passes and not (self.doubt or self.is_in_the_way) else None


def first_bad_releases(inquiry: Inquiry, culprits: Sequence[Drift]) -> list[FirstBad]:
    """Each package moves while the others stay green; those released in step move together."""
    found: dict[Drift, FirstBad] = {}
    for drift in culprits:
        if drift not in found:
            group = [d for d in culprits if (d.green, d.red) == (drift.green, drift.red)]
            group = group if _in_step(inquiry, group, culprits) else [drift]
            turn = _turn(inquiry, group, [d for d in culprits if d not in group])
            found |= {each: replace(turn, drift=each) for each in group}
    return [found[drift] for drift in culprits]


def reinstalling_cures(inquiry: Inquiry, turned: Sequence[FirstBad]) -> bool:
    """Every pin is also a fresh install. If none was seen to fail, that may be the whole cure."""
    if any(turn.fails != turn.drift.red for turn in turned):
        return False
    same = [(turn.drift.name, turn.fails) for turn in turned if turn.passes and turn.fails]
    return inquiry.probe(pinned(inquiry.red, same), "today's versions, reinstalled") == "green"


def _in_step(inquiry: Inquiry, group: Sequence[Drift], culprits: Sequence[Drift]) -> bool:
    """Whether one of them, moved without the others, breaks the loop in another way."""
    apart = [undone(inquiry.red, [d for d in culprits if d != moved]) for moved in group]
    return any("other" in inquiry.verdicts(world) for world in apart)


def _turn(inquiry: Inquiry, group: Sequence[Drift], others: Sequence[Drift]) -> FirstBad:
    drift, base = group[0], undone(inquiry.red, others)
    if drift.green is None or drift.red is None:
        return FirstBad(drift, drift.green, drift.red)
    if inquiry.probe(base, f"with only {drift.package} as it is today") != "red":
        return FirstBad(drift, drift.green, drift.red, is_in_the_way=True)
    try:
        published = Inventory.of(inquiry).published(drift.name)
    except Unreachable:
        return FirstBad(drift, drift.green, drift.red, "the package index could not be reached")
    line = line_of(drift.green, drift.red, published)
    if line is None:
        return FirstBad(drift, drift.green, drift.red, "its releases could not be listed")

    def is_red(at: int) -> bool | None:
        world = pinned(base, [(each.name, line[at]) for each in group])
        verdict = inquiry.probe(world, f"with {drift.pin(line[at])}")
        return None if verdict == "other" else verdict == "red"

    steps = [jump(old, new) for old, new in pairwise(line)]
    low, high = boundary(steps, is_red, inquiry.experiments.jobs)
    doubt = (
        "the releases in between fail in another way, or cannot be installed"
        if high - low > 1
        else None
    )
    return FirstBad(drift, line[low], line[high], doubt)


def line_of(green: str, red: str, published: Sequence[str]) -> list[str] | None:
    """The releases from the green one to the red one, which may be the older."""
    start, end = parsed(green), parsed(red)
    if not published or start is None or end is None:
        return None
    low, high = sorted((start, end))
    between = [each for each in published if low < (parsed(each) or low) < high]
    return [green, *(between if start < end else reversed(between)), red]
