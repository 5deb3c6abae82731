"""The lab: runs a command in any world, in throwaway checkouts, leaving the user's files alone."""

import contextlib
import itertools
import math
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from redproof.config import LoopSettings
from redproof.ecosystems.node.packages import pins as node_packages
from redproof.ecosystems.python.packages import pins as python_packages
from redproof.git.command import Git
from redproof.git.trees import list_tree
from redproof.loop import toolchain as toolchains
from redproof.loop.isolation import IsolatedProcesses, Isolation, UnattendedProcesses
from redproof.loop.prepared_checkout import PreparedCheckout
from redproof.loop.processes import Processes
from redproof.loop.project import Project
from redproof.loop.refusals import (
    outside_reason,
    refuse_global_installs,
    refuse_missing_program,
    withheld_file,
)
from redproof.loop.repository import create_private, require_history
from redproof.loop.run_setup import PREPARATION_SECONDS, TimeLimit
from redproof.loop.scratch import scratch_folder
from redproof.loop.snapshot import LITTER, take_snapshot
from redproof.loop.world import Run, World

__all__ = ["Workspace", "require_history"]


class Workspace:
    """Safe to share between threads: each run in progress has a checkout to itself."""

    @classmethod
    @contextlib.contextmanager
    def open(
        cls,
        git: Git,
        cwd: Path,
        command: str,
        settings: LoopSettings,
        isolation: Isolation | None = None,
        revision: str | None = None,
    ) -> Iterator["Workspace"]:
        """With `revision`, the working tree lends only what git ignores, such as packages."""
        with scratch_folder() as folder:
            workspace = cls(git, cwd, command, settings, folder, isolation, revision)
            try:
                yield workspace
            finally:
                workspace._close()

    def __init__(
        self,
        user: Git,
        cwd: Path,
        command: str,
        settings: LoopSettings,
        folder: Path,
        isolation: Isolation | None,
        revision: str | None = None,
    ) -> None:
        root = user.root.resolve()
        self.head = user.commit(revision or "HEAD")
        self.git = create_private(user, folder / "repository", self.head)
        snapshot = take_snapshot(user, self.git, self.head)
        if revision:
            snapshot.tree = self.git.text("rev-parse", "HEAD^{tree}")
        self.red = World(snapshot.tree, self.head, command)
        self.dirty = snapshot.tree != self.git.text("rev-parse", "HEAD^{tree}")
        self.subfolder = "/".join(cwd.resolve().relative_to(root).parts)
        files = list_tree(self.git, snapshot.tree)
        self._project = Project(
            root,
            self.subfolder,
            command,
            settings,
            self.git,
            snapshot.tree,
            files,
            snapshot.ignored,
        )
        refuse_global_installs(self._project.shell_lines)
        self.notes = self._project.notes  # grows when a run has to install or build something
        self._folder = folder
        plain = UnattendedProcesses if revision else Processes
        self._processes = IsolatedProcesses(isolation, self._project) if isolation else plain()
        self.isolation_used = isolation.description if isolation else "none"
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._busy = 0
        self._red_run: Run | None = None
        self._idle = [self._new_checkout()]

    def run(
        self,
        world: World,
        *,
        timeout: float,
        inject: Mapping[str, str] = {},
        deadline: float = math.inf,
    ) -> Run:
        """Raises BadInput if the red world's command names a program that does not exist.

        `timeout` is for the loop. `deadline`, on the monotonic clock, ends setup and build too.
        """
        self._learn_interpreter_for(world)
        with self._checkout() as prepared:
            return self._run(prepared, world, TimeLimit(timeout, deadline), inject)

    def tree_after(
        self, world: World, *, timeout: float, deadline: float = math.inf
    ) -> tuple[Run, str]:
        """The run, and the tree as its command left it."""
        self._learn_interpreter_for(world)
        with self._checkout() as prepared:
            run = self._run(prepared, world, TimeLimit(timeout, deadline), {})
            return run, prepared.checkout.current_tree(LITTER)

    def blind(self, run: Run) -> str | None:
        """Why `run` evidently took the project's code from outside its checkout, if it did."""
        return outside_reason(run, self._project)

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
        folder = self._folder / f"run-{next(self._numbers)}"
        folder.mkdir()
        run = prepared.run(world, folder, limit, inject)
        if world == self.red and self._red_run is None:
            refuse_missing_program(run)
            self._project.interpreter = python_packages.interpreter_of(run)
            self._project.node_packages = node_packages.installed(self._project, prepared.checkout)
            self._red_run = run
        return run

    def _learn_interpreter_for(self, world: World) -> None:
        if python_packages.pins(world):
            self._ensure_red_run()

    def _ensure_red_run(self) -> None:
        """Only a run can tell which interpreter a shell line ends up in."""
        if self._red_run is None:
            self.run(
                self.red, timeout=self._project.settings.timeout_seconds or PREPARATION_SECONDS
            )

    def _new_checkout(self) -> PreparedCheckout:
        home = self._folder / f"bench-{next(self._numbers)}"
        return PreparedCheckout(
            self._project, home, self._processes, toolchains.create(self._project, home)
        )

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
