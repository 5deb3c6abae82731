"""Run worlds within a budget, and remember every run."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.resources import files

from redproof.config import Settings
from redproof.diagnose.trace import Trace, read_trace
from redproof.loop.outcome import INJECT, Outcome, read_outcome
from redproof.loop.symptom import Symptom
from redproof.loop.workspace import Workspace
from redproof.loop.world import Run, World
from redproof.model.diagnosis import Verdict
from redproof.model.request import Request, Watcher

# Unless a time-out is set, the first run may take this share of the budget...
FIRST_RUN_SHARE = 1 / 3
# ...and later ones this many times as long as it took, since undoing code can make it loop.
SLOWDOWN = 10
MIN_TIMEOUT_SECONDS = 30

_INJECTABLE = files("redproof.loop") / "inject"


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    run: Run
    outcome: Outcome
    # A flake's hundreds of runs are counted again after each new one.
    verdicts: dict[tuple[Symptom, str], Verdict] = field(
        default_factory=dict, compare=False, repr=False
    )

    @cached_property
    def trace(self) -> Trace:
        return read_trace(self.run)


class Experiments:
    def __init__(
        self, workspace: Workspace, request: Request, settings: Settings, watcher: Watcher
    ) -> None:
        self.workspace, self.request, self.settings, self.watcher = (
            workspace,
            request,
            settings,
            watcher,
        )
        self.jobs = request.jobs or settings.diagnose.jobs
        self.budget = 60 * (request.budget_minutes or settings.diagnose.budget_minutes)
        self.count = 0
        self.blind: str | None = None  # why some run did not see its checkout's code
        self.log: list[tuple[str, World, Trial]] = []  # each run, with what it was for
        self._started = time.monotonic()
        self._deadline = self._started + self.budget
        self._set_timeout = request.timeout_seconds or settings.loop.timeout_seconds
        self._timeout = self._set_timeout or self.budget * FIRST_RUN_SHARE
        self._past: dict[World, list[Trial]] = defaultdict(list)
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def past(self, world: World) -> list[Trial]:
        return list(self._past.get(_experiment(world), ()))

    def run(self, world: World, what: str, inject: Mapping[str, str] | None = None) -> Trial:
        self._start(what)
        modules = {**INJECT, **_asked_for(world), **(inject or {})}
        run = self.workspace.run(
            world, timeout=self._timeout, inject=modules, deadline=self._deadline
        )
        self._check(run)
        trial = Trial(run, read_outcome(run, self.settings.triage))
        with self._lock:
            self.blind = self.blind or self.workspace.blind(run)
            if not self._past and not self._set_timeout:
                self._timeout = min(self._timeout, max(MIN_TIMEOUT_SECONDS, SLOWDOWN * run.seconds))
            self._past[_experiment(world)].append(trial)
            self.log.append((what, world, trial))
        return trial

    def tree_after(self, world: World, what: str) -> tuple[Run, str]:
        """Run a command that edits files, and return the tree that it leaves."""
        self._start(what)
        run, tree = self.workspace.tree_after(world, timeout=self._timeout, deadline=self._deadline)
        self._check(run)
        return run, tree

    def _start(self, what: str) -> None:
        if time.monotonic() >= self._deadline:
            raise OutOfBudget
        with self._lock:
            self.count += 1
            self.watcher.trying(f"run {self.count}: {what}")

    def _check(self, run: Run) -> None:
        if run.exit_code != 0 and time.monotonic() >= self._deadline:
            raise OutOfBudget  # cut short by us, so it is no sign of a hang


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
