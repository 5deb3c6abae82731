"""Run a command in any world, in throwaway checkouts, leaving the user's files alone.

Diagnosis, verification, the sweeper and rules all run their commands through this.
"""

import contextlib
import itertools
import math
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from redproof.config import Settings
from redproof.ecosystems.node.packages import pins as node_packages
from redproof.ecosystems.python.packages import pins as python_packages
from redproof.fence import Fence
from redproof.git.trees import list_tree
from redproof.loop import toolchain
from redproof.loop.isolation import IsolatedProcesses, Isolation
from redproof.loop.outcome import Outcome, read_outcome
from redproof.loop.prepared_checkout import PreparedCheckout
from redproof.loop.processes import Processes
from redproof.loop.project import Project
from redproof.loop.refusals import (
    outside_reason,
    refuse_global_installs,
    refuse_missing_program,
    withheld_file,
)
from redproof.loop.run_setup import TimeLimit
from redproof.loop.scratch import scratch_folder
from redproof.loop.snapshot import Snapshot
from redproof.loop.variables import without_forge_tokens
from redproof.loop.vendored import Vendored
from redproof.loop.working_tree import LITTER
from redproof.loop.world import Run, World

# Unless a time-out is set, one run of the loop may take this share of the budget.
LOOP_SHARE = 1 / 3


class Workspace:
    """Safe to share between threads: each run in progress has a checkout to itself."""

    @classmethod
    @contextlib.contextmanager
    def open(
        cls,
        snapshot: Snapshot,
        command: str,
        settings: Settings,
        *,
        also: Iterable[str] = (),
        isolation: Isolation | None = None,
        withhold_tokens: bool = False,
    ) -> Iterator["Workspace"]:
        """Raises Denied if the fence bars the command, its set-up, or a line that is `also` run."""
        lines = (command, *also, settings.loop.setup, settings.loop.build)
        Fence.load(snapshot.user, snapshot.commit).require_allowed(filter(None, lines))
        with scratch_folder() as folder:
            workspace = cls(snapshot, command, settings, folder, isolation, withhold_tokens)
            try:
                yield workspace
            finally:
                workspace._close()

    def __init__(
        self,
        snapshot: Snapshot,
        command: str,
        settings: Settings,
        folder: Path,
        isolation: Isolation | None,
        withhold_tokens: bool,
    ) -> None:
        red = snapshot.red
        self.git, self.settings = snapshot.git, settings
        self.head, self.dirty, self.subfolder = red.commit, red.dirty, red.folder
        self.red = World(red.tree, red.commit, command)
        self._project = Project(
            snapshot.user.root.resolve(),
            red.folder,
            command,
            settings.loop,
            self.git,
            red.tree,
            list_tree(self.git, red.tree),
            snapshot.working_tree.ignored,
            without_forge_tokens(os.environ) if withhold_tokens or isolation else dict(os.environ),
        )
        refuse_global_installs(self._project.shell_lines)
        self.notes = self._project.notes  # grows when a run has to install or build something
        self._folder = folder
        self._processes = IsolatedProcesses(isolation, self._project) if isolation else Processes()
        self.isolation_used = isolation.description if isolation else "none"
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._busy = 0
        self._red_run: Run | None = None
        self._idle = [self._new_checkout()]

    def timeout(self, share: float = LOOP_SHARE) -> float:
        """The time-out in the settings, or else a share of the budget."""
        budget = 60 * self.settings.diagnose.budget_minutes
        return self.settings.loop.timeout_seconds or budget * share

    def run(
        self,
        world: World,
        *,
        timeout: float | None = None,
        inject: Mapping[str, str] = {},
        deadline: float = math.inf,
    ) -> Outcome:
        """Raises BadInput if the red world's command names a program that does not exist.

        `timeout` is for the loop. `deadline`, on the monotonic clock, ends setup and build too.
        """
        self._learn_interpreter_for(world)
        with self._checkout() as prepared:
            run = self._run(prepared, world, TimeLimit(timeout or self.timeout(), deadline), inject)
        return self._outcome(run)

    def tree_after(
        self, world: World, *, timeout: float | None = None, deadline: float = math.inf
    ) -> tuple[Outcome, str]:
        """Also gives the tree as the command left it."""
        self._learn_interpreter_for(world)
        with self._checkout() as prepared:
            run = self._run(prepared, world, TimeLimit(timeout or self.timeout(), deadline), {})
            return self._outcome(run), prepared.checkout.current_tree(LITTER)

    def withheld(self, error: str) -> str | None:
        """A file that `error` misses, which the user has but no checkout does."""
        return withheld_file(error, self._project, self._red_run) if self._red_run else None

    def installed(self) -> dict[str, str]:
        """The red loop's dependencies: normalised Python names, and npm's as `npm:NAME`."""
        self._ensure_red_run()
        python = self._project.interpreter
        return {**(python.packages if python else {}), **self._project.node_packages}

    def published(self, name: str) -> list[str]:
        """A package's releases, oldest first, without pre-releases. Empty if none can be found."""
        self._ensure_red_run()
        if name.startswith(node_packages.PREFIX):
            return node_packages.published(self._project, name)
        return python_packages.published(self._project, name)

    def _run(
        self, prepared: PreparedCheckout, world: World, limit: TimeLimit, inject: Mapping[str, str]
    ) -> Run:
        self._project.deadline = limit.deadline
        folder = self._folder / f"run-{next(self._numbers)}"
        folder.mkdir()
        run = prepared.run(world, folder, limit, inject)
        if world == self.red and self._red_run is None:
            refuse_missing_program(run)
            self._project.interpreter = python_packages.interpreter_of(run)
            self._project.node_packages = node_packages.installed(self._project, prepared.checkout)
            self._red_run = run
        return run

    def _outcome(self, run: Run) -> Outcome:
        outcome = read_outcome(run, self.settings.triage)
        return replace(outcome, blind=outside_reason(run, self._project))

    def _learn_interpreter_for(self, world: World) -> None:
        if python_packages.pins(world):
            self._ensure_red_run()

    def _ensure_red_run(self) -> None:
        """Only a run can tell which interpreter a shell line ends up in."""
        if self._red_run is None:
            self.run(self.red)

    def _new_checkout(self) -> PreparedCheckout:
        home = self._folder / f"home-{next(self._numbers)}"
        toolchains = [kind(self._project, home) for kind in (*toolchain.kinds(), Vendored)]
        return PreparedCheckout(self._project, home, self._processes, toolchains)

    @contextlib.contextmanager
    def _checkout(self) -> Iterator[PreparedCheckout]:
        with self._changed:
            self._processes.check_not_stopped()
            prepared = self._idle.pop() if self._idle else None
            self._busy += 1
        try:
            prepared = prepared or self._new_checkout()
            yield prepared
            self._idle.append(prepared)  # not after an error, which may have left it half switched
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._processes.stop()
            self._changed.wait_for(lambda: not self._busy, timeout=30)
