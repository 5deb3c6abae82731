"""Find the last green commit and the first red one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from redproof.code.reapply import port
from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import NEVER_RAN, Hints
from redproof.diagnose.causes.code.timeline import Revision, is_ancestor, line_between, main_line
from redproof.diagnose.causes.environment.describe import failing_lines
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import describe
from redproof.diagnose.search import MAX_UNTESTABLE, boundary
from redproof.diagnose.sources import Sources
from redproof.loop.judge import differs_in_values
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict

# Going back, this many untestable commits in a row mean that the test did not exist yet.
MAX_UNTESTABLE_IN_A_ROW = 3


@dataclass(frozen=True)
class Break:
    green: Revision
    red: Revision
    untestable: tuple[Revision, ...]  # between the two


@dataclass(frozen=True)
class NewCheck:
    """A check that came at `found`, to be tried on the commits before it."""

    found: Break
    without: str  # the red tree without it


class History:
    def __init__(
        self,
        inquiry: Inquiry,
        hints: Hints,
        frozen: FrozenTests | None,
        check: NewCheck | None = None,
    ) -> None:
        self._inquiry, self._hints, self._frozen, self._check = inquiry, hints, frozen, check
        self._lab = inquiry.experiments.workspace
        self._worlds: dict[Revision, World] = {}
        self._without_check: set[Revision] = set()

    def world(self, revision: Revision) -> World:
        if revision not in self._worlds:
            red, tree = self._inquiry.red, revision.tree
            if self._frozen:
                tree = self._frozen.over(self._lab.git, tree, red.tree)
            if self._check and self._is_before(revision, self._check.found):
                with_check = port(self._lab.git, self._check.without, red.tree, tree)
                if with_check is None:
                    self._without_check.add(revision)
                tree = with_check or tree
            self._worlds[revision] = replace(red, tree=tree, commit=revision.commit)
        return self._worlds[revision]

    def probe(self, revision: Revision) -> Verdict:
        world = self.world(revision)
        if revision in self._without_check:
            return "other"
        verdict = self._inquiry.probe(world, f"commit {revision.name}", traced=True)
        verdict = "other" if verdict == "green" and self._leaves_early(world) else verdict
        if self._frozen and not revision.uncommitted:
            self._inquiry.commits[revision.commit] = verdict
        return verdict

    def fails_alike(self, revision: Revision) -> bool:
        """Whether it was seen to fail in the same place and way, with other values."""
        past = self._inquiry.experiments.past(self.world(revision))
        return bool(past) and differs_in_values(self._inquiry.symptom, past[-1].outcome)

    def find_break(self) -> Break | Ruling:
        line = main_line(self._lab, self._inquiry.experiments.request.good)
        seen: dict[int, Verdict] = {}
        return self._search(line, seen) or self._no_green(line, seen)

    def break_before(self, found: Break) -> Break | None:
        given, end = self._inquiry.experiments.request.good, found.green.commit
        return self._search([*line_between(self._lab.git, given, end), found.red], {})

    def _search(self, line: Sequence[Revision], seen: dict[int, Verdict]) -> Break | None:
        seen[len(line) - 1] = "red"
        for at in _places_to_look(
            self._weights(line),
            seen,
            lambda at: self.fails_alike(line[at]),
            start_is_given=self._inquiry.experiments.request.good is not None,
        ):
            seen[at] = self.probe(line[at])
            if seen[at] == "green":
                red = min(later for later in seen if later > at and seen[later] == "red")
                return self._inside_merges(self._bisect(line[at : red + 1]))
        return None

    def _is_before(self, revision: Revision, found: Break) -> bool:
        git = self._lab.git
        return not revision.uncommitted and is_ancestor(git, revision.commit, found.green.commit)

    def _leaves_early(self, world: World) -> bool:
        """Whether a script ended before the assertion that fails, which no runner would tell us."""
        inquiry = self._inquiry
        if inquiry.symptom.tests or not self._frozen:
            return False
        sources = Sources(inquiry)
        due = [line for line in failing_lines(inquiry, sources) if line.text.startswith("assert")]
        ran = set(sources.traced(inquiry.trace_of(world))) if due else set()
        return bool(ran) and ran.isdisjoint(due)

    def _weights(self, line: Sequence[Revision]) -> list[float]:
        """For each step along the line, the belief that it broke the loop."""
        return [
            max(
                (self._hints.of_file(p) for p in revision.paths if p not in (self._frozen or ())),
                default=NEVER_RAN / 100,
            )
            for revision in line[1:]
        ]

    def _bisect(self, line: Sequence[Revision]) -> Break:
        def is_red(at: int) -> bool | None:
            return {"red": True, "green": False, "other": None}[self.probe(line[at])]

        green, red = boundary(self._weights(line), is_red, self._inquiry.experiments.jobs)
        return Break(line[green], line[red], tuple(line[green + 1 : red]))

    def _inside_merges(self, found: Break) -> Break:
        """A merge is itself to blame only if the branch that it brought in was not already red."""
        for parent in found.red.parents[1:]:
            side = line_between(self._lab.git, found.green.commit, parent)
            if len(side) > 1 and self.probe(side[-1]) == "red" and self.probe(side[0]) == "green":
                return self._inside_merges(self._bisect(side))
        return found

    def _no_green(self, line: Sequence[Revision], seen: dict[int, Verdict]) -> Ruling:
        oldest_red = line[min(at for at, verdict in seen.items() if verdict == "red")]
        if len(line) == 1:
            return Ruling(
                "untested",
                "there is no earlier commit to compare with",
                "Give --good an earlier commit on which the loop passes.",
            )
        if seen.get(0) == "red":
            return self._red_from_the_start(oldest_red)
        broken = line[max(at for at, verdict in seen.items() if verdict == "other")]
        world = self.world(broken)
        passed = "green" in self._inquiry.verdicts(world)
        why = "it ends before its check" if passed else self._inquiry.why(world)
        return Ruling(
            "inconclusive",
            f"no commit was found on which it passes: it is red back to {oldest_red.name}, and "
            f"{broken.name} cannot be tested ({why})",
            "Give --good a commit on which today's test passes. A test that has never passed has "
            "no commit to blame.",
        )

    def _red_from_the_start(self, start: Revision) -> Ruling:
        inquiry, world = self._inquiry, self.world(start)
        given = inquiry.experiments.request.good
        where = f"{start.name}, the {'commit given as green' if given else 'oldest one searched'}"
        # A flake there could hide a commit that made things much worse.
        if inquiry.rate is None and len(inquiry.verdicts(world)) < 2:
            inquiry.rerun(world, f"commit {start.name} again")
        if inquiry.rate:
            then = inquiry.rate_in(world, f"how often commit {start.name} fails")
            if then.high < inquiry.rate.low:
                return Ruling(
                    "inconclusive",
                    f"it fails more often than at {where}, where it was {describe(then)}",
                    "Mend that older flake first: it keeps any patch from being green.",
                )
        claim, reason = f"A change since {start.name} broke it", f"it fails the same way at {where}"
        ruling = ruled_out(claim, reason, (world, "red"))
        if given or not start.parents:
            return ruling
        advice = "Give --good an older commit on which the loop passes."
        left = f"commits before {start.name} were not searched"
        return Ruling("inconclusive", left, advice, ruling.refuted)


def _places_to_look(
    weights: Sequence[float],
    seen: dict[int, Verdict],
    fails_alike: Callable[[int], bool],
    *,
    start_is_given: bool,
) -> Iterator[int]:
    """Where a green commit may be, best guess first. Reads `seen` as the caller fills it."""
    if not weights:
        return
    if start_is_given:
        likeliest = max(range(len(weights)), key=weights.__getitem__)
        if weights[likeliest] > sum(weights) / 2 and likeliest:
            yield likeliest
        yield 0
        if seen[0] == "red":
            return
    untestable = 0
    for at in _ever_further_back(weights):
        if at not in seen:
            yield at
        untestable = untestable + 1 if seen[at] == "other" and not fails_alike(at) else 0
        if untestable == MAX_UNTESTABLE_IN_A_ROW:
            break
    yield from _beside_the_untestable(seen)


def _ever_further_back(weights: Sequence[float]) -> Iterator[int]:
    """Just before the latest change that matters, before the 2nd, 4th, 8th..., then the start."""
    mattering = [at for at in reversed(range(len(weights))) if weights[at] > NEVER_RAN]
    yield from (mattering[2**power - 1] for power in range(len(mattering).bit_length()))
    yield 0


def _beside_the_untestable(seen: dict[int, Verdict]) -> Iterator[int]:
    """A young test was green for a short while, between its first commit and the first red one."""
    guesses = 0
    while guesses < MAX_UNTESTABLE:
        gaps = [(a, b) for a, b in pairwise(sorted(seen)) if b - a > 1 and seen[a] == "other"]
        if not gaps:
            return
        start, end = max(gaps, key=lambda gap: (seen[gap[1]] == "red", gap[1] - gap[0]))
        guesses += seen[end] != "red"
        yield (start + end) // 2
