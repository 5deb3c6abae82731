"""Run worlds within a budget, and remember every run."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.resources import files

from redproof.diagnose.lookahead import Inject, Lookahead
from redproof.diagnose.remembered import RememberedRuns
from redproof.diagnose.time_limits import TimeLimits
from redproof.diagnose.trace import Trace, read_trace
from redproof.loop.outcome import Outcome
from redproof.loop.patience import Patience
from redproof.loop.symptom import Symptom
from redproof.loop.workspace import Workspace
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict
from redproof.model.request import Request, Watcher

_INJECTABLE = files("redproof.loop") / "inject"


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    remembered: bool = False  # from an earlier diagnosis: it may guide a search, and no more
    # A flake's hundreds of runs are counted again after each new one.
    verdicts: dict[tuple[Symptom, str], Verdict] = field(
        default_factory=dict, compare=False, repr=False
    )

    @cached_property
    def trace(self) -> Trace:
        return read_trace(self.outcome.folder)


class Experiments:
    def __init__(
        self,
        workspace: Workspace,
        request: Request,
        watcher: Watcher,
        memory: RememberedRuns | None = None,
        started: float | None = None,
    ) -> None:
        """The budget counts from `started`, on the monotonic clock."""
        self.workspace, self.request, self.watcher = workspace, request, watcher
        self.settings = workspace.settings
        self.jobs = self.settings.diagnose.jobs or 1  # for a search, whose runs nothing vouches for
        self.budget = 60 * self.settings.diagnose.budget_minutes
        self.count = 0
        self.blind: str | None = None  # why some run did not see its checkout's code
        self.log: list[tuple[str, World, Trial]] = []  # each run, with what it was for
        # For the progress lines. With no symptom under study, a run can only pass or fail.
        self._verdict_of: Callable[[Trial], str] = _ending
        self.misled = False  # a remembered run has gone otherwise when it was run again
        self.limits = TimeLimits(self.settings)
        self._memory = memory
        self._started = started or time.monotonic()
        self._deadline = self._started + self.budget
        self._past: dict[World, list[Trial]] = defaultdict(list)
        self._lock = threading.Lock()
        self.lookahead = Lookahead(self._execute)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @contextmanager
    def judged_by(self, verdict_of: Callable[[Trial], str]) -> Iterator[None]:
        self._verdict_of = verdict_of
        try:
            yield
        finally:
            self._verdict_of = _ending

    def past(self, world: World) -> list[Trial]:
        return list(self._past.get(_experiment(world), ()))

    def run(
        self,
        world: World,
        what: str,
        inject: Inject | None = None,
        patience: Patience | None = None,
    ) -> Trial:
        line = self._start(what)
        outcome = self.lookahead.run(world, inject or {}, patience or self._patience_for(world))
        self._check(outcome)
        trial = Trial(outcome)
        with self._lock:
            self.blind = self.blind or outcome.blind
            self.limits.learn(outcome)
            past = self._past[_experiment(world)]
            if past and past[0].remembered:
                self.misled |= self._verdict_of(past.pop()) != self._verdict_of(trial)
            past.append(trial)
            self.log.append((what, world, trial))
            self._finish(line, self._verdict_of(trial), outcome)
        return trial

    def start(
        self, world: World, inject: Inject | None, *, is_guess: bool = False, is_free: bool = False
    ) -> None:
        """Begin a run on an idle core, if any may be used. Only `run` makes it count."""
        patience = self._patience_for(world)
        self.lookahead.start(world, inject or {}, patience, is_guess=is_guess, is_free=is_free)

    def _patience_for(self, world: World) -> Patience:
        lacks_ci = any(name == "CI" and not value for name, value in world.env)
        return (self.limits.outside_ci if lacks_ci else self.limits.later)(world.command)

    def _execute(self, world: World, inject: Inject, patience: Patience) -> Outcome:
        return self.workspace.run(
            world,
            timeout=self.limits.timeout,
            inject={**_asked_for(world), **inject},
            deadline=self._deadline,
            patience=patience,
        )

    def recall(self, world: World, what: str) -> None:
        """Take the world's first run from an earlier diagnosis, if that made one."""
        with self._lock:
            if not self._memory or self.past(world):
                return
            if (recalled := self._memory.recall(_experiment(world))) is None:
                return
            trial = Trial(recalled[0], remembered=True)
            if self._verdict_of(trial) != recalled[1]:
                return  # it was run for another failure, or masking has changed how it reads
            self._past[_experiment(world)].append(trial)
            self.log.append((f"{what}, remembered", world, trial))
            self.watcher.found(f"  remembered: {what}: {self._verdict_of(trial)}")

    def remember(self) -> bool:
        """Keep the runs for the next diagnosis. False if there is none to go on from."""
        firsts = [(world, past[0]) for world, past in list(self._past.items()) if past]
        runs = [
            (world, trial.outcome, verdict)
            for world, trial in firsts
            if not trial.outcome.blind and trial.outcome.phase != "setup"  # worth another try
            for verdict in list(trial.verdicts.values())[:1]
        ]
        return bool(self._memory and self.log[1:] and self._memory.keep(runs))

    def forget(self) -> None:
        """Do without remembered runs, now and next time."""
        if self._memory:
            self._memory.forget()
        self.discard([trial for _, _, trial in self.log if trial.remembered])
        self.misled = False

    def discard(self, trials: Sequence[Trial]) -> None:
        """Forget runs whose verdicts cannot be trusted."""
        with self._lock:
            self.log[:] = [run for run in self.log if not any(run[2] is t for t in trials)]
            for past in self._past.values():
                past[:] = [trial for trial in past if not any(trial is t for t in trials)]

    def tree_after(self, world: World, what: str) -> tuple[Outcome, str]:
        """Run a command that edits files, and return the tree that it leaves."""
        line = self._start(what)
        run, tree = self.workspace.tree_after(world, deadline=self._deadline)
        self._check(run)
        self._finish(line, "no edits" if tree == world.tree else "edited files", run)
        return run, tree

    def _start(self, what: str) -> str:
        if time.monotonic() >= self._deadline:
            raise OutOfBudget
        with self._lock:
            self.count += 1
            self.watcher.trying(line := f"run {self.count}: {what}")
        return line

    def _finish(self, line: str, verdict: str, outcome: Outcome) -> None:
        self.watcher.found(f"{line}: {verdict} ({sum(outcome.seconds.values()):.1f} s)")

    def _check(self, run: Outcome) -> None:
        if run.exit_code != 0 and time.monotonic() >= self._deadline:
            raise OutOfBudget  # cut short by us, so it is no sign of a hang


def _ending(trial: Trial) -> str:
    code = trial.outcome.exit_code
    if trial.outcome.pace.cut_short:
        return "stopped after a failure"
    return "timed out" if code is None else f"exit code {code}"


def _asked_for(world: World) -> dict[str, str]:
    """A world asks for an injected module, such as a faked clock, by setting its variable."""
    return {
        name.lower(): value
        for name, value in world.env
        if value is not None and (_INJECTABLE / f"{name.lower()}.py").is_file()
    }


def _experiment(world: World) -> World:
    """The same files are the same experiment, whichever commit they came from."""
    return replace(world, commit="")
