"""Find the last green commit and the first red one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from statistics import median

from redproof.code.reapply import port
from redproof.diagnose import trace
from redproof.diagnose.causes.code.carry import Check, Load
from redproof.diagnose.causes.code.hints import NEVER_RAN, Hints, fails_in_the_same_place
from redproof.diagnose.causes.code.own_day import on_its_day, own_day_label
from redproof.diagnose.causes.code.rise import RiseSearch
from redproof.diagnose.causes.code.suspicion import Suspicion
from redproof.diagnose.causes.code.timeline import (
    MAX_COMMITS,
    Revision,
    is_ancestor,
    line_between,
    main_line,
)
from redproof.diagnose.causes.environment.describe import failing_lines
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import Sample
from redproof.diagnose.search import MAX_UNTESTABLE, boundary, looking_ahead
from redproof.diagnose.sources import SourceLine, Sources
from redproof.loop.judge import differs_in_values
from redproof.loop.world import World
from redproof.model.diagnosis import Rate, Verdict

# Going back, this many untestable commits in a row mean that the test cannot run before them.
MAX_UNTESTABLE_IN_A_ROW = 3
MAX_SUSPECTS = 4
# A search among a flake's commits gives way to the other hypotheses after this many runs, or
# this share of the budget that is left.
MAX_FLAKY_RUNS, MAX_FLAKY_SHARE = 500, 2 / 3
# The rate was measured a while ago, perhaps under another load, so it counts only as this many
# runs, or as those that hold this many failures.
TRUSTED_RUNS, TRUSTED_REDS = 10, 3
_LOADS = {
    Load.ALL_TESTS: "",
    Load.ONE_TEST: ", with only the failing test",
    Load.ONE_ASSERTION: ", with only the failing assertion",
}


@dataclass(frozen=True)
class Break:
    green: Revision
    red: Revision
    untestable: tuple[Revision, ...] = ()  # between the two


@dataclass(frozen=True)
class NoGreen:
    """A search that found no commit on which the loop passes."""

    line: Sequence[Revision]
    seen: dict[int, Verdict]  # by place in the line
    undecided: bool = (
        False  # a flake's runs ran out before they showed a rise, or that there is none
    )


@dataclass(frozen=True)
class LaterEdit:
    """A change from one tree to another, to be made in `since` and the commits before it too."""

    before: str
    after: str
    since: Revision


@dataclass(frozen=True)
class _Obstacle:
    """Why a commit was neither red nor green."""

    error: str = ""  # empty if it is unknown, or only another wrong value
    ran: bool = False  # the test did, so an older commit may well pass it


class History:
    """Old commits with today's check. With no `check`, each brings its own tests."""

    def __init__(
        self, inquiry: Inquiry, hints: Hints, check: Check | None, edit: LaterEdit | None = None
    ) -> None:
        self._inquiry, self._check, self._edit = inquiry, check, edit
        self._workspace = inquiry.experiments.workspace
        self._suspicion = Suspicion(inquiry, hints, check.frozen if check else None)
        self._worlds: dict[tuple[Revision, Load], World | None] = {}
        self._loads: dict[Revision, Load] = {}  # with which each was judged
        self._first_load = Load.ALL_TESTS
        self._hopeless: set[str] = set()  # errors that even the least load did not end
        # What the caller would try first, were this the break.
        self.after_break: Callable[[Break], World | None] = lambda _: None
        # How many of each tree's runs have been counted. Today's went into the rate.
        self._counted = Counter({inquiry.red.tree: len(inquiry.experiments.past(inquiry.red))})

    def probe(self, revision: Revision, what: str = "") -> Verdict:
        """`what` names a revision that is not in history, such as a trial merge."""
        verdict = self._judge(revision, what, self._run)
        is_in_history = self._check and not self._edit and not what and not revision.uncommitted
        if is_in_history and not self._inquiry.rate:
            self._inquiry.commits[revision.commit] = verdict
        return verdict

    def _sample(self, revision: Revision) -> Sample:
        """One more run's worth. A run that was made before, and not yet counted, will do."""
        inquiry, sample = self._inquiry, Sample()

        def once(world: World, what: str) -> Verdict:
            nonlocal sample
            past, at = inquiry.experiments.past(world), self._counted[world.tree]
            inject = trace.INJECT if inquiry.can_trace and not past else None
            trial = past[at] if at < len(past) else inquiry.experiments.run(world, what, inject)
            self._counted[world.tree] += 1
            verdict = self._in_earnest(world, inquiry.verdict(trial))
            sample = Sample() if verdict == "other" else inquiry.sample(trial)
            return verdict

        self._judge(revision, "", once)
        return sample

    def _judge(
        self, revision: Revision, what: str, run: Callable[[World, str], Verdict]
    ) -> Verdict:
        verdict: Verdict = "other"
        tried = None
        for load in Load:
            if load < self._loads.get(revision, self._first_load) or (load and not self._check):
                continue
            world = self._world(revision, load)
            if world is None or world == tried or not self._shows_the_failure(load):
                continue
            if tried and self._summary(tried) in self._hopeless:
                break
            verdict = run(world, (what or self._name(revision)) + _LOADS[load])
            if load == Load.ONE_ASSERTION and verdict == "other":
                self._hopeless.add(self._summary(world))
            self._loads[revision], tried = load, world
            # Other assertions may prepare this one, so it is trusted alone once it has passed.
            if load == Load.ONE_TEST or verdict == "green":
                self._first_load = max(self._first_load, load)
            if verdict != "other" or not self._less_may_do(world):
                break
        return verdict

    def _summary(self, world: World) -> str:
        past = self._inquiry.experiments.past(world)
        return past[-1].outcome.summary if past else ""

    def _name(self, revision: Revision) -> str:
        return f"commit {revision.name}{', with the later change' if self._edit else ''}"

    def world(self, revision: Revision, load: Load | None = None) -> World:
        """The one in which it was judged."""
        world = self._world(revision, self.load_of(revision) if load is None else load)
        return world or replace(self._inquiry.red, tree=revision.tree, commit=revision.commit)

    def load_of(self, *revisions: Revision) -> Load:
        """The most that all of these can run."""
        return max(self._loads.get(revision, Load.ALL_TESTS) for revision in revisions)

    def fails_alike(self, revision: Revision) -> bool:
        """Whether it was seen to fail in the same place and way, with other values."""
        past = self._inquiry.experiments.past(self.world(revision))
        return bool(past) and differs_in_values(self._inquiry.symptom, past[-1].outcome)

    def fails_the_test(self, world: World) -> bool:
        """Whether the test itself ran there, and failed in whatever way."""
        latest, tests = self._inquiry.experiments.past(world)[-1:], self._inquiry.symptom.tests
        return any(failure.test in tests for each in latest for failure in each.outcome.failures)

    def _obstacle(self, revision: Revision) -> _Obstacle:
        world = self.world(revision)
        ran = self._check is not None and self.fails_the_test(world)
        is_alike = self.fails_alike(revision)
        return _Obstacle("" if is_alike else self._summary(world), ran or is_alike)

    def first_look(self) -> World | None:
        """The world that `find_break` will most likely ask for first."""
        good = self._inquiry.experiments.request.good
        line = main_line(self._workspace, good)
        seen: dict[int, Verdict] = {len(line) - 1: "red"}
        return self._look_after(line, self._suspicion.of(line), seen, good is not None)

    def find_break(self, skip: Callable[[Revision], bool] = lambda _: False) -> Break | NoGreen:
        """`skip` tells the commits that are known not to run the check."""
        good, limit = self._inquiry.experiments.request.good, MAX_COMMITS
        while True:
            line = main_line(self._workspace, good, limit)
            is_given = line[0].commit == good
            found = self.search(line, start_is_given=good is not None, skip=skip)
            if isinstance(found, Break) or is_given or not line[0].parents:
                return found
            if found.seen.get(0) != "red":
                return found
            # Neither our limit, nor where a branch left the given commit's line, is the start.
            good, limit = (good, limit * 10) if len(line) >= limit else (None, limit)

    def break_before(self, found: Break, limit: int = MAX_COMMITS) -> Break | None:
        given, end = self._inquiry.experiments.request.good, found.green.commit
        line = [*line_between(self._workspace.git, given, end, limit), found.red]
        older = self.search(line, start_is_given=given is not None)
        return older if isinstance(older, Break) else None

    def search(
        self,
        line: Sequence[Revision],
        *,
        start_is_given: bool,
        skip: Callable[[Revision], bool] = lambda _: False,
    ) -> Break | NoGreen:
        """The line's last revision is red."""
        seen: dict[int, Verdict] = {len(line) - 1: "red"}
        weights = self._suspicion.of(line)
        places = _places_to_look(
            weights, seen, lambda at: self._obstacle(line[at]), start_is_given=start_is_given
        )
        if rate := self._inquiry.rate:
            search = RiseSearch(
                weights,
                lambda at: Sample() if skip(line[at]) else self._sample(line[at]),
                _worth(rate),
                min(MAX_FLAKY_RUNS, int(MAX_FLAKY_SHARE * self._runs_left())),
                seen,
            )
            return self._by_rate(line, search, places)
        for at in places:
            then = partial(self._look_after, line, weights, {**seen, at: "red"}, start_is_given)
            with self._inquiry.expecting(then, traced=True):
                seen[at] = "other" if skip(line[at]) else self.probe(line[at])
            if seen[at] == "green":
                red = min(later for later in seen if later > at and seen[later] == "red")
                return self._inside_merges(self.bisect(line[at : red + 1], weights[at:red]))
        return NoGreen(line, seen)

    def _look_after(
        self,
        line: Sequence[Revision],
        weights: Sequence[float],
        seen: dict[int, Verdict],
        start_is_given: bool,
    ) -> World | None:
        places = _places_to_look(
            weights, seen, lambda _: _Obstacle(), start_is_given=start_is_given
        )
        at = next((at for at in places if at not in seen), None)
        return None if at is None else self._world(line[at], self._first_load)

    def _runs_left(self) -> float:
        experiments = self._inquiry.experiments
        took = median(trial.outcome.duration for trial in experiments.past(self._inquiry.red))
        return (experiments.budget - experiments.seconds) / max(took, 0.001)

    def _by_rate(
        self, line: Sequence[Revision], search: RiseSearch, places: Iterable[int]
    ) -> Break | NoGreen:
        step = search.find(places)
        if step is None:
            return NoGreen(line, search.verdicts, undecided=not search.is_settled)
        self._inquiry.rise = step.rise
        between = tuple(line[step.before + 1 : step.after])
        return self._inside_merges(Break(line[step.before], line[step.after], between))

    def bisect(self, line: Sequence[Revision], weights: Sequence[float] = ()) -> Break:
        """The line's first revision is green, and its last is red."""

        greens = {0}

        def is_red(at: int, after: Callable[[bool | None], int | None]) -> bool | None:
            def then() -> World | None:
                following = after(True) or after(False)
                return self._world(line[following], self._first_load) if following else None

            # Right after a green commit it may be the culprit, which must fail on its own day too.
            with self._inquiry.expecting(lambda: self.after_break(Break(line[at - 1], line[at]))):
                if at - 1 in greens and self._fails_on_its_day(line[at]):
                    return True
            with self._inquiry.expecting(then, traced=True):
                if (verdict := self.probe(line[at])) == "green":
                    greens.add(at)
            return {"red": True, "green": False, "other": None}[verdict]

        weights = weights or self._suspicion.of(line)
        search = partial(boundary, weights, jobs=self._inquiry.experiments.jobs)
        green, red = looking_ahead(search, is_red)
        return Break(line[green], line[red], tuple(line[green + 1 : red]))

    def first_to_turn_red(self, commits: Iterable[str | None]) -> Break | None:
        """The first of these that is red after a green parent. None is the uncommitted changes."""
        workspace = self._workspace
        for commit in list(commits)[:MAX_SUSPECTS]:
            parent = workspace.git.find_commit(f"{commit}^") if commit else workspace.head
            if parent is None:
                continue
            before, after = (
                line_between(workspace.git, parent, commit)
                if commit
                else main_line(workspace, parent)
            )
            if self.probe(before) == "green" and self.probe(after) == "red":
                return Break(before, after)
        return None

    def _world(self, revision: Revision, load: Load) -> World | None:
        """None if the later edit has no place in it."""
        if (revision, load) not in self._worlds:
            git, edit = self._workspace.git, self._edit
            tree: str | None = revision.tree
            if edit and not revision.uncommitted:
                is_due = is_ancestor(git, revision.commit, edit.since.commit)
                tree = port(git, edit.before, edit.after, revision.tree) if is_due else tree
            if tree and self._check:
                tree = self._check.onto(tree, load)
            world = replace(self._inquiry.red, tree=tree, commit=revision.commit) if tree else None
            self._worlds[revision, load] = world
        return self._worlds[revision, load]

    def _fails_on_its_day(self, revision: Revision) -> bool:
        world = self._world(revision, self._first_load)
        if world is None or self._inquiry.verdicts(world) or not self._check or self._edit:
            return False
        then = on_its_day(self._inquiry, revision, world)
        if then is None or self._inquiry.probe(then, own_day_label(revision), traced=True) != "red":
            return False
        self._loads[revision] = self._first_load
        if not self._inquiry.rate:
            self._inquiry.commits[revision.commit] = "red"
        return True

    def _shows_the_failure(self, load: Load) -> bool:
        """A pared check says nothing of old commits unless it still fails today."""
        if not load or not self._check:
            return True
        today = self._inquiry.with_tree(self._check.onto(self._inquiry.red.tree, load))
        return self._inquiry.probe(today, f"today's source{_LOADS[load]}", traced=True) == "red"

    def _run(self, world: World, what: str) -> Verdict:
        return self._in_earnest(world, self._inquiry.probe(world, what, traced=True))

    def _in_earnest(self, world: World, verdict: Verdict) -> Verdict:
        return "other" if verdict == "green" and self._leaves_early(world) else verdict

    def _less_may_do(self, world: World) -> bool:
        """Not if the run never started, or came as far as the line that fails today."""
        outcome = self._inquiry.experiments.past(world)[-1].outcome
        came_as_far = fails_in_the_same_place(self._inquiry.symptom, outcome)
        return outcome.phase != "setup" and not outcome.timed_out and not came_as_far

    def _leaves_early(self, world: World) -> bool:
        """Whether a script ended before the assertion that fails, which no runner would tell us."""
        inquiry = self._inquiry
        if inquiry.symptom.tests or not self._check:
            return False
        due = self._failing_assertions
        ran = set(Sources(inquiry).traced(inquiry.trace_of(world))) if due else set()
        return bool(ran) and ran.isdisjoint(due)

    @cached_property
    def _failing_assertions(self) -> list[SourceLine]:
        lines = failing_lines(self._inquiry, Sources(self._inquiry))
        return [line for line in lines if line.text.startswith("assert")]

    def _inside_merges(self, found: Break) -> Break:
        """A merge is itself to blame only if the branch that it brought in was not already red."""
        for parent in found.red.parents[1:]:
            side = line_between(self._workspace.git, found.green.commit, parent)
            if len(side) > 1 and self.probe(side[-1]) == "red" and self.probe(side[0]) == "green":
                return self._inside_merges(self.bisect(side))
        return found


def _worth(rate: Rate) -> Sample:
    runs = min(rate.runs, max(TRUSTED_RUNS * rate.repeats, TRUSTED_REDS * rate.runs // rate.red))
    red = round(runs * rate.red / rate.runs)
    return Sample(red, runs - red)


def _places_to_look(
    weights: Sequence[float],
    seen: dict[int, Verdict],
    obstacle: Callable[[int], _Obstacle],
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
        untestable = untestable + 1 if seen[at] == "other" and not obstacle(at).ran else 0
        if untestable == MAX_UNTESTABLE_IN_A_ROW:
            break
    yield from _beside_the_untestable(seen, obstacle)


def _ever_further_back(weights: Sequence[float]) -> Iterator[int]:
    """Just before the latest change that matters, then twice as far back each time, then the start.

    Distance is counted in suspicion, so a commit that wrote a line which ran is a full step.
    """
    step, passed, due = max(weights), 0.0, 0.0
    for at in reversed(range(len(weights))):
        if weights[at] > NEVER_RAN:
            passed += 1 if weights[at] > step / 8 else weights[at] / step
            if passed >= due:
                yield at
                due = max(2 * passed, 1)
    yield 0


def _beside_the_untestable(
    seen: dict[int, Verdict], obstacle: Callable[[int], _Obstacle]
) -> Iterator[int]:
    """A young test was green for a short while, between its first commit and the first red one."""
    guesses = 0
    while guesses < MAX_UNTESTABLE:
        gaps = [(a, b) for a, b in pairwise(sorted(seen)) if b - a > 1 and seen[a] == "other"]
        # What two commits both lack, those between them lack too.
        gaps = [(a, b) for a, b in gaps if not (obstacle(a).error and obstacle(a) == obstacle(b))]
        if not gaps:
            return
        start, end = max(gaps, key=lambda gap: (seen[gap[1]] == "red", gap[1] - gap[0]))
        guesses += seen[end] != "red"
        yield (start + end) // 2
