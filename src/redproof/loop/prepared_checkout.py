"""A checkout with its environments: takes one world at a time through setup, build and loop."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from redproof.git.trees import list_tree
from redproof.loop.checkout import Checkout
from redproof.loop.ignored import is_installed
from redproof.loop.lending import Lender
from redproof.loop.processes import Processes
from redproof.loop.project import manifests
from redproof.loop.run_setup import PreparationFailed, RunSetup, StandIn, TimeLimit, variables_for
from redproof.loop.surroundings import Surroundings
from redproof.loop.toolchain import Toolchain
from redproof.loop.twin import Twin
from redproof.loop.warm import WarmBuilds
from redproof.loop.world import Run, World


class PreparedCheckout:
    def __init__(
        self,
        twin: Twin,
        surroundings: Surroundings,
        home: Path,
        processes: Processes,
        toolchains: list[Toolchain],
    ) -> None:
        project, root = twin.project, twin.project.checkout_in(home)
        repoint = None if twin.is_bound else partial(twin.repoint, root)
        self.checkout = Checkout(project.git, root, home / "index", twin.likeness, repoint)
        self._twin, self._project, self._surroundings = twin, project, surroundings
        self.home = home
        self._processes = processes
        self._toolchains = toolchains
        self._lender = Lender(twin)
        self._warm = WarmBuilds(project, home)
        self._last: Run | None = None
        self._stand_in: StandIn | None = None
        self._set_up_for: object = None
        self._set_up_folders: list[str] = []
        root.mkdir(parents=True)
        (home / "checkout").symlink_to(root)

    def run(self, world: World, folder: Path, limit: TimeLimit, inject: Mapping[str, str]) -> Run:
        settings, started = self._project.settings, time.monotonic()
        setup_key = self._setup_key(world) if settings.setup else None
        is_set_up = setup_key is not None and setup_key == self._set_up_for
        keep = [path for toolchain in self._toolchains for path in toolchain.tidy()]
        keep += [*self._lender.kept(world), *(self._set_up_folders if is_set_up else [])]
        if self._last:
            self._warm.shelve(self.checkout, self._last, keep)
        self.checkout.switch(world.tree, world.commit, keep, self._twin.absent(world))
        root = self.checkout.root
        setup = RunSetup(
            self._project,
            world,
            self.checkout,
            folder,
            limit,
            self._processes,
            variables_for(self._project, world, root, folder, inject),
            self._project.moves_to(root),
            is_set_up,
            started,
            can_mount=not self._twin.no_mounts,
        )
        self._surroundings.arrange(setup)
        try:
            self._prepare(setup, setup_key)
            run = setup.execute("loop", world.command, self._project.subfolder)
            self._lender.look_back(setup, run.exit_code)
        except PreparationFailed as failed:
            run = failed.run
        self._last, self._stand_in = run, setup.stand_in
        return run

    def needs_another_run(self, run: Run, *, fails_as_today: bool) -> bool:
        """Whether a short cut may have decided that run. If so, the next does without it."""
        stand_in = self._stand_in
        if stand_in and run.exit_code and not (fails_as_today and stand_in.same_in_production):
            self._project.unfit_locks.add(stand_in.lock)
            return True
        if run.exit_code:
            output = run.log.read_text(errors="replace")
            if any(toolchain.fell_short(output) for toolchain in self._toolchains):
                return True
        return self._warm.may_have_misled(run)

    def has_built_what_the_user_has_not(self) -> bool:
        work = self._warm.work_in(self.checkout)
        return bool(work) and not any((self._project.root / path).exists() for path in work)

    def _prepare(self, setup: RunSetup, setup_key: object) -> None:
        settings = self._project.settings
        if not setup.is_set_up:
            self._set_up_for = None
        for path in self.checkout.absent_submodules:
            if (self._project.root / path / ".git").exists():
                raise setup.failure(f"The submodule {path} needs a commit that was never fetched.")
        self._lender.provide(setup)
        self._warm.restore(setup)
        for toolchain in self._toolchains:
            toolchain.configure(setup)
            toolchain.provide(setup)
        if settings.setup and not setup.is_set_up:
            self._set_up(setup, settings.setup, setup_key)
        for toolchain in self._toolchains:
            toolchain.finish(setup)
        builds = setup.builds if settings.build is None else list(filter(None, [settings.build]))
        if setup.world.tree == self._project.tree:
            self._project.builds = list(dict.fromkeys([*self._project.builds, *builds]))
            is_varied = setup.world.packages or setup.world.tools
            self._project.needed_install |= "setup" in setup.spent and not is_varied
        for line in builds:
            if settings.build is None:
                self._project.note(f"build (inferred): {line}")
            setup.require("build", line)
        for toolchain in self._toolchains:
            toolchain.built(setup)
        self._lender.provide_programs(setup)

    def _set_up(self, setup: RunSetup, line: str, key: object) -> None:
        """What it installs is kept. If it also writes other files, it runs before every loop."""
        before = self.checkout.leftovers()
        setup.require("setup", line)
        after = self.checkout.leftovers()
        environments = {path for path in after if is_installed(setup.root / path)}
        if after <= before | environments:
            self._set_up_for, self._set_up_folders = key, sorted(environments)

    def _setup_key(self, world: World) -> object:
        files = list_tree(self._project.git, world.tree)
        named = set(self._project.settings.setup.split()) if self._project.settings.setup else set()
        scripts = [path for path in files if path in named or f"./{path}" in named]
        inputs = [(path, files[path]) for path in manifests(files) + scripts]
        return inputs, world.packages, world.tools
