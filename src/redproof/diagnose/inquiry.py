"""One symptom under study: its red world, and the probe that every family asks through."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from datetime import date

from redproof.diagnose import trace
from redproof.diagnose.experiments import Experiments, Trial
from redproof.diagnose.rates import Rise, Sample, clean_runs_needed, describe, rate_of, total
from redproof.diagnose.repeats import is_left_to_chance, repeats_of
from redproof.diagnose.search import in_parallel
from redproof.errors import RedproofError
from redproof.loop.judge import judge
from redproof.loop.symptom import Symptom, allowing_for
from redproof.loop.world import World
from redproof.model.diagnosis import Rate, Verdict

# A rate is measured over at least MIN_RUNS runs, and on to MAX_RUNS until it has shown MIN_RED.
MIN_RUNS = 20
MIN_RED = 5
MAX_RUNS = 200

# What a statement rests on: a world, and how it ran.
Witness = tuple[World, Verdict]
Next = Callable[[], World | None]


class Unsteady(Exception):
    """One world gave two answers, so single runs cannot be trusted until the rate is measured."""


@dataclass
class Inquiry:
    experiments: Experiments
    symptom: Symptom
    suite: World  # the red state under the command as given
    red: World  # the red state under the minimised loop
    alone: Verdict | None = None  # the failing tests by themselves; None if not tried
    by_itself: World | None = None  # the world that showed that
    rate: Rate | None = None  # None while the failure has been steady
    repeats: int = 1  # how often a run tries the test, if its rate is counted in those tries
    rise: Rise | None = None  # while it is set, green means as seldom red as before that rise
    doubted: World | None = None  # an old state whose few red runs may have been a flake's
    can_trace: bool = True
    last_green: str | None = None  # a commit that passes with today's packages and environment
    green_day: date | None = None  # a day on which code that fails today was seen to pass
    green_tool: tuple[str, str] | None = None  # likewise one of `World.tools`
    cured: World | None = None  # the green side of the proof, once there is one
    scenario: tuple[str, ...] = ()  # what the failure can do without
    narrowed: list[str] = field(default_factory=list)
    commits: dict[str, Verdict] = field(default_factory=dict)  # those tried with today's test
    _witnesses: dict[str, tuple[Witness, ...]] = field(default_factory=dict)  # of each fact
    _asked: dict[World, None] = field(default_factory=dict)

    def learn(self, fact: str, *witnesses: Witness) -> None:
        """Note something established, to be reported even if nothing is proven in the end."""
        self._witnesses[fact] = witnesses
        if fact not in self.narrowed:
            self.narrowed.append(fact)
            self.experiments.watcher.found(fact)

    def known(self) -> tuple[str, ...]:
        """What was learnt, less whatever later runs have put in doubt."""
        return tuple(
            fact
            for fact in self.narrowed
            if all(map(self.bears_out, self._witnesses.get(fact, ())))
        )

    def bears_out(self, witness: Witness) -> bool:
        """Whether the world's runs, all told, have that verdict."""
        world, verdict = witness
        seen = self.verdicts(world)
        if verdict == "green":
            return "red" not in seen and seen.count("green") >= self.clean_runs
        return verdict in seen and (self.rate is not None or "green" not in seen)

    def passed_at(self, commit: str | None) -> Witness | None:
        """A green run of that commit in which all but the files were as they are in the red one."""
        for world in (*self._asked, *(world for _, world, _ in self.experiments.log)):
            is_todays = replace(world, tree=self.red.tree, commit=self.red.commit) == self.red
            if world.commit == commit and is_todays and self.bears_out((world, "green")):
                return world, "green"
        return None

    def with_tree(self, tree: str) -> World:
        return replace(self.red, tree=tree)

    def verdict(self, trial: Trial) -> Verdict:
        key = self.symptom, self.symptom.red.command  # tallies are compared with that run's
        if key not in trial.verdicts:
            trial.verdicts[key] = judge(self.symptom, trial.outcome).verdict
        return trial.verdicts[key]

    def sample(self, trial: Trial) -> Sample:
        """What a run adds to a rate."""
        verdict = self.verdict(trial)
        if self.repeats == 1 or verdict == "other":
            return Sample.of(verdict)
        repeated = repeats_of(self.symptom.tests[0], trial.outcome)
        return repeated if repeated.judged else Sample.of(verdict)

    def samples(self, world: World) -> list[Sample]:
        return [self.sample(t) for t in self.experiments.past(world) if not t.remembered]

    def is_unsteady(self, world: World) -> bool:
        """Whether it has both failed and passed, in two runs or within one."""
        return {"red", "green"} <= set(self.verdicts(world)) or self._repeats_in(world) > 1

    def _repeats_in(self, world: World) -> int:
        for test in self.symptom.tests[:1]:
            for trial in self.experiments.past(world):
                if self.verdict(trial) == "red" and is_left_to_chance(test, trial.outcome):
                    return repeats_of(test, trial.outcome).judged
        return 1

    def verdicts(self, world: World) -> list[Verdict]:
        return [self.verdict(trial) for trial in self.experiments.past(world)]

    def fresh_verdicts(self, world: World) -> list[Verdict]:
        """Without a remembered run, which counts in no proof and no rate."""
        return [self.verdict(t) for t in self.experiments.past(world) if not t.remembered]

    def reds_in_a_row(self, world: World) -> int:
        """Its fresh red runs, with the control's. None count if one had to be waited for."""
        seen = [*self.fresh_verdicts(world), *self.fresh_verdicts(replace(world, place="tree"))]
        return 0 if "green" in seen else seen.count("red")

    def confirm(self, world: World) -> None:
        """Run a world again if all that is known of it is remembered."""
        if self.verdicts(world) and not self.fresh_verdicts(world):
            self.experiments.run(world, "a remembered run, again")

    def why(self, world: World) -> str:
        """The reason for the verdict on a world's latest run."""
        return judge(self.symptom, self.experiments.past(world)[-1].outcome).reason

    def trace_of(self, world: World) -> trace.Trace:
        places = (world, replace(world, place="tree"))
        traces = (trial.trace for each in places for trial in self.experiments.past(each))
        return next(filter(None, traces), trace.Trace())

    @property
    def clean_runs(self) -> int:
        """How many runs without the symptom make a world green."""
        return clean_runs_needed(self.rate) if self.rate else 1

    def probe(self, world: World, what: str, *, traced: bool = False) -> Verdict:
        """Judge a world, running it only as often as past runs leave necessary."""
        inject = trace.INJECT if traced and self.can_trace else None
        self._asked[world] = None
        if self.rate is None and self.cured is None:
            self.experiments.recall(world, what)
        while True:
            seen = self.verdicts(world)
            if verdict := self._settled(world, seen):
                return verdict
            self.experiments.run(world, what, None if seen else inject)

    def expecting(self, next_world: Next, *, traced: bool = False) -> AbstractContextManager[None]:
        """While the block's first run goes on, an idle core may start on the probe after it."""

        def guess() -> None:
            with suppress(RedproofError):  # the search will meet it too, if it goes that way
                if (world := next_world()) and not self.experiments.past(world):
                    inject = trace.INJECT if traced and self.can_trace else None
                    self.experiments.start(world, inject, is_guess=True)

        return self.experiments.lookahead.guessing(guess)

    def _settled(self, world: World, seen: list[Verdict]) -> Verdict | None:
        if "red" in seen and not self.rise:
            return "red"
        if seen.count("other") > len(seen) / 2:
            return "other"
        if self.rise:
            return self.rise.verdict_on(total(self.samples(world)))
        return "green" if seen.count("green") >= self.clean_runs else None

    def rerun(self, world: World, what: str, inject: Mapping[str, str] | None = None) -> Trial:
        """A fresh run. Raises Unsteady if a steady failure's world changes its answer."""
        trial = self.experiments.run(world, what, inject)
        if world == self.red:
            self.allow_for(trial)
        if self.rate is None and self.is_unsteady(world):
            raise Unsteady
        return trial

    def allow_for(self, trial: Trial) -> None:
        """Widen the symptom, if this run of the red state shows it with other values."""
        if self.verdict(trial) == "other":
            self.symptom = allowing_for(self.symptom, trial.outcome)
            if self.verdict(trial) == "red":
                start = f", starting `{self.symptom.steady}`" if self.symptom.steady else ""
                self.learn(
                    f"The error's values change from run to run. Red is any such error{start}."
                )

    def is_as_red_again(self, world: World, what: str) -> bool:
        """Whether fresh runs fail about as often as the red state does, and not by a rare flake."""
        runs = 2 * self.clean_runs if self.rate else 1
        red = sum(self.sample(self.rerun(world, what)).red for _ in range(runs))
        return red > (self.rate.low * runs * self.repeats / 2 if self.rate else 0)

    def rate_in(self, world: World, what: str) -> Rate:
        """Measure how often a world is red."""
        jobs = self.experiments.jobs
        while True:
            for trial in self.experiments.past(world)[-jobs:] if world == self.red else ():
                self.allow_for(trial)
            seen = self.samples(world)
            red, tries = total(seen).red, sum(each.judged or self.repeats for each in seen)
            if len(seen) >= MAX_RUNS or (tries >= MIN_RUNS and red >= MIN_RED):
                return rate_of(red, tries, self.repeats)
            in_parallel(lambda _: self.experiments.run(world, what), range(jobs), jobs)

    def measure(self) -> None:
        self.learn("The loop does not give the same answer every time.")
        self.experiments.lookahead.close()  # load may change a rate
        self.experiments.forget()
        self.repeats = self._repeats_in(self.red)
        self.rate = self.rate_in(self.red, "measuring how often it fails")
        self.last_green = None
        self.narrowed.clear()  # all of it rested on single runs
        self.commits.clear()
        self.learn(f"The loop is {describe(self.rate)}.")
