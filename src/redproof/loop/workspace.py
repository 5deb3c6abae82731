"""Run a command in any world, in throwaway checkouts, leaving the user's files alone.

Diagnosis, verification, the sweeper and rules all run their commands through this.
"""

import contextlib
import itertools
import math
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from redproof.config import Settings
from redproof.ecosystems.packages import Formats, every_format
from redproof.ecosystems.table import parts
from redproof.fence import Fence
from redproof.git.trees import list_tree
from redproof.loop import replayed, toolchain
from redproof.loop.control import Control
from redproof.loop.isolation import IsolatedProcesses, Isolation
from redproof.loop.likeness import likeness_of
from redproof.loop.mounts import CHANGES, COMPLAINT, why_no_mounts
from redproof.loop.outcome import Outcome, read_outcome
from redproof.loop.packages import Packages
from redproof.loop.patience import Patience
from redproof.loop.prepared_checkout import PreparedCheckout
from redproof.loop.processes import Processes
from redproof.loop.project import Project
from redproof.loop.pruning import prune_cache
from redproof.loop.refusals import (
    outside_reason,
    refuse_global_installs,
    refuse_missing_program,
)
from redproof.loop.run_setup import TimeLimit
from redproof.loop.scratch import cache_folder, remove, scratch_folder
from redproof.loop.snapshot import Snapshot
from redproof.loop.surroundings import Surroundings
from redproof.loop.tools import ChosenTools, Installs
from redproof.loop.twin import Twin
from redproof.loop.variables import without_forge_tokens
from redproof.loop.vendored import Vendored
from redproof.loop.working_tree import LITTER, record_working_tree
from redproof.loop.world import Run, World
from redproof.model.replay import Replay

# Unless a time-out is set, one run of the loop may take this share of the budget.
LOOP_SHARE = 1 / 3
# A first run that builds for longer than this is not made over again for a control.
SLOW_BUILD_SECONDS = 30
_DAEMON_CLIENTS = re.compile(r"\b(docker|podman|nerdctl|bazel(isk)?|buck2|mvnd)\b")

_Place = TypeVar("_Place", PreparedCheckout, Control)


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
        replay: Replay | None = None,
    ) -> Iterator["Workspace"]:
        """Raises Denied if the fence bars the command, its set-up, `also`, or the user's `.env`."""
        lines = (command, *also, settings.loop.setup, settings.loop.build)
        fence = Fence.load(snapshot.user, snapshot.commit)
        fence.require_allowed(filter(None, lines))
        prune_cache()
        with scratch_folder() as folder:
            workspace = cls(
                snapshot, command, settings, fence, folder, isolation, withhold_tokens, replay
            )
            try:
                yield workspace
            finally:
                workspace._close()

    def __init__(
        self,
        snapshot: Snapshot,
        command: str,
        settings: Settings,
        fence: Fence,
        folder: Path,
        isolation: Isolation | None,
        withhold_tokens: bool,
        replay: Replay | None,
    ) -> None:
        red, ignored = snapshot.red, snapshot.working_tree.ignored
        environ = (
            without_forge_tokens(os.environ) if withhold_tokens or isolation else {**os.environ}
        )
        if replay:
            ignored, environ = (
                replayed.ignored(ignored, replay),
                replayed.variables(environ, replay),
            )
        self._is_of_tree = not (snapshot.is_of_commit or replay)
        self.git, self.settings = snapshot.git, settings
        self.head, self.dirty, self.subfolder = red.commit, red.dirty, red.folder
        self.red = World(red.tree, red.commit, command)
        self._project = Project(
            snapshot.user.root.resolve(),
            red.folder,
            command,
            settings.loop,
            self.git,
            red.commit,
            red.tree,
            list_tree(self.git, red.tree),
            ignored,
            environ,
            is_isolated=isolation is not None,
        )
        refuse_global_installs(self._project.shell_lines)
        self.notes = self._project.notes  # grows when a run has to install or build something
        self.installs = Installs(self._project)
        # The job's tools that this machine lacks.
        self.unlike_the_job = replayed.use_tools(self._project, replay) if replay else []
        if replay and isolation:
            isolation = replayed.letting_through(isolation, replay)
        self._folder = folder
        self._processes = IsolatedProcesses(isolation, self._project) if isolation else Processes()
        self.isolation_used = isolation.description if isolation else "none"
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._busy = 0
        self._red_run: Run | None = None
        self._packages: dict[Formats, Packages] = {}
        self._todays_failures: set[str] = set()
        self._snapshot, self._fence = snapshot, fence
        self._ran_patch: dict[PreparedCheckout, str] = {}
        self._make_twin(self._why_no_mounts())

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
        patience: Patience | None = None,
    ) -> Outcome:
        """Raises BadInput if the red world's command names a program that does not exist.

        `timeout` and `patience` are for the loop.
        `deadline`, on the monotonic clock, ends setup and build too.
        """
        self._learn_packages_for(world)
        limit = TimeLimit(timeout or self.timeout(), deadline, patience)
        if world.place != "checkout":
            with self._in_use():
                return self._outcome(
                    self._the_control().run(world, self._new_folder(), limit, inject)
                )
        is_first = self._red_run is None and world == self.red
        with self._checkout(world) as prepared:
            outcome = self._run(prepared, world, limit, inject)
        if (
            is_first
            and outcome.exit_code
            and not self.twin.no_mounts
            and COMPLAINT.search(outcome.text)
        ):
            self._red_run = None
            self._make_twin("the command does not work behind private mounts")
            return self.run(
                world, timeout=timeout, inject=inject, deadline=deadline, patience=patience
            )
        return outcome

    def tree_after(
        self, world: World, *, timeout: float | None = None, deadline: float = math.inf
    ) -> tuple[Outcome, str]:
        """Also gives the tree as the command left it."""
        self._learn_packages_for(world)
        with self._checkout(world) as prepared:
            outcome = self._run(prepared, world, TimeLimit(timeout or self.timeout(), deadline), {})
            return outcome, prepared.checkout.current_tree(LITTER, self.twin.lent(world))

    def why_no_control(self) -> str | None:
        """Why no world can be run in the user's own tree, if none can."""
        return self._the_control().impossible

    def is_tree_unlike_red(self) -> bool:
        """Whether the user's tree has good reason to answer otherwise, and so is no control."""
        control, user = self._the_control(), self._snapshot.user
        if self._project.needed_install:
            control.impossible = "your tree lacks what was installed in the checkout"
        elif record_working_tree(user, self.git, self.head).tree != self.red.tree:
            control.impossible = "your files have changed since the diagnosis began"
        return control.impossible is not None

    def installed(self) -> dict[str, str]:
        """The red loop's packages and their versions, named as in `ecosystems.packages`."""
        every = self.packages().values()
        return {name: each.version for one in every for name, each in one.installed.items()}

    def packages(self) -> Mapping[Formats, Packages]:
        self._ensure_red_run()
        return self._packages

    def _run(
        self, prepared: PreparedCheckout, world: World, limit: TimeLimit, inject: Mapping[str, str]
    ) -> Outcome:
        self._project.deadline = limit.deadline
        while True:
            run = prepared.run(world, self._new_folder(), limit, inject)
            if world == self.red and self._red_run is None:
                self._learn_from_first(run, prepared)
            outcome = self._outcome(run)
            failures = {failure.signature for failure in outcome.failures if failure.test}
            if replace(world, command=self.red.command) == self.red:
                self._todays_failures |= failures
            fails_as_today = bool(failures) and failures <= self._todays_failures
            if not prepared.needs_another_run(run, fails_as_today=fails_as_today):
                return outcome

    def _learn_from_first(self, run: Run, prepared: PreparedCheckout) -> None:
        project = self._project
        refuse_missing_program(run)
        made = (kind(project, run, prepared.checkout) for kind in parts("packages"))
        self._packages = dict(zip(every_format(), made, strict=True))
        is_slow = sum(run.seconds.values()) > SLOW_BUILD_SECONDS
        project.is_costly_to_build = is_slow and prepared.has_built_what_the_user_has_not()
        self._red_run = run

    def _outcome(self, run: Run) -> Outcome:
        outcome = read_outcome(run, self.settings.triage)
        for changes in run.folder.glob(f"{CHANGES}*"):
            remove(changes)
        return replace(outcome, blind=outside_reason(run, self._project))

    def _learn_packages_for(self, world: World) -> None:
        if world.packages:
            self._ensure_red_run()

    def _ensure_red_run(self) -> None:
        """Only a run can tell which interpreter a shell line ends up in."""
        if self._red_run is None:
            self.run(self.red)

    def _why_no_mounts(self) -> str | None:
        if os.environ.get("REDPROOF_MOUNTS") == "off":
            return "REDPROOF_MOUNTS is off"
        if any(path.is_relative_to(self._project.root) for path in (self._folder, cache_folder())):
            return "the temporary folder or redproof's cache is inside your tree"
        client = _DAEMON_CLIENTS.search(self._project.shell_lines)
        if client or self._project.nearest("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"):
            return f"the daemon of {client[0] if client else 'bazel'} cannot see private mounts"
        return why_no_mounts(self._folder)

    def _make_twin(self, no_mounts: str | None) -> None:
        snapshot, project, likeness = self._snapshot, self._project, None
        if self._is_of_tree:
            likeness = likeness_of(snapshot.user, self.git, self.head, project.tree, project.files)
        self.twin = Twin(project, self._fence, likeness, no_mounts)
        self._surroundings = Surroundings(self.twin, self._folder)
        self._control: Control | None = None
        self._idle = [self._new(PreparedCheckout)]

    def _the_control(self) -> Control:
        self._control = self._control or self._new(Control)
        return self._control

    def _new(self, kind: type[_Place]) -> _Place:
        home = self._folder / f"home-{next(self._numbers)}"
        kinds: list[type[toolchain.Toolchain]] = [ChosenTools, *toolchain.kinds(), Vendored]
        toolchains = [each(self._project, home) for each in kinds]
        return kind(self.twin, self._surroundings, home, self._processes, toolchains)

    def _new_folder(self) -> Path:
        folder = self._folder / f"run-{next(self._numbers)}"
        folder.mkdir()
        return folder

    @contextlib.contextmanager
    def _checkout(self, world: World) -> Iterator[PreparedCheckout]:
        with self._in_use():
            with self._changed:
                # What an untrusted patch has left in a checkout must not judge any other state.
                own = [each for each in self._idle if self._ran_patch.get(each) == world.tree]
                fit = own or [each for each in self._idle if each not in self._ran_patch]
                fit.sort(key=lambda each: each.checkout.tree == world.tree)
                prepared = self._idle.pop(self._idle.index(fit[-1])) if fit else None
            prepared = prepared or self._new(PreparedCheckout)
            if self._project.is_isolated and world.tree != self.red.tree:
                self._ran_patch[prepared] = world.tree
            yield prepared
            self._idle.append(prepared)  # not after an error, which may have left it half switched

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._changed:
            self._processes.check_not_stopped()
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._processes.stop()
            self._changed.wait_for(lambda: not self._busy, timeout=30)
