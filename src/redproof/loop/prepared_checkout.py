"""A checkout with its environments: takes one world at a time through setup, build and loop."""

import re
import time
from collections.abc import Mapping
from pathlib import Path

from redproof.ecosystems.jvm.runners.filed import keep_results
from redproof.git.command import REPOSITORY_VARIABLES
from redproof.git.trees import list_tree
from redproof.loop.checkout import Checkout
from redproof.loop.ignored import IgnoredFiles, is_installed
from redproof.loop.processes import MARKER, Processes
from redproof.loop.project import Project, manifests
from redproof.loop.run_setup import PreparationFailed, RunSetup, TimeLimit
from redproof.loop.toolchain import Toolchain
from redproof.loop.world import Run, World

# Set when redproof itself runs inside a loop, and meant for that loop alone.
_OUTER_RUN_VARIABLES = ("REDPROOF_PYTEST_RECORDING", "REDPROOF_ORDER")


class PreparedCheckout:
    def __init__(
        self, project: Project, home: Path, processes: Processes, toolchains: list[Toolchain]
    ) -> None:
        self.checkout = Checkout(project.git, home / "checkout", home / "index")
        self._project = project
        self._processes = processes
        self._toolchains = toolchains
        self._ignored = IgnoredFiles(project)
        self._spellings = project.spellings()
        self._set_up_for: object = None
        self._set_up_folders: list[str] = []
        home.mkdir()
        _link_neighbours(project, home)

    def run(self, world: World, folder: Path, limit: TimeLimit, inject: Mapping[str, str]) -> Run:
        settings, started = self._project.settings, time.monotonic()
        setup_key = self._setup_key(world) if settings.setup else None
        is_set_up = setup_key is not None and setup_key == self._set_up_for
        keep = [path for toolchain in self._toolchains for path in toolchain.tidy()]
        self.checkout.switch(
            world.tree, world.commit, keep + (self._set_up_folders if is_set_up else [])
        )
        root = self.checkout.root
        env = _variables(self._project, world, root, folder, inject)
        moves = dict.fromkeys(self._spellings, str(root))
        setup = RunSetup(
            self._project,
            world,
            self.checkout,
            folder,
            limit,
            self._processes,
            env,
            moves,
            is_set_up,
            started,
        )
        try:
            self._prepare(setup, setup_key)
        except PreparationFailed as failed:
            return failed.run
        if "redproof_trace" in inject:
            setup.preload_in_node("redproof_trace.cjs")
        run = setup.execute("loop", world.command, self._project.subfolder)
        self._ignored.doubt_programs(setup)
        keep_results(root, self.checkout.files, folder)
        return run

    def _prepare(self, setup: RunSetup, setup_key: object) -> None:
        settings = self._project.settings
        if not setup.is_set_up:
            self._set_up_for = None
        for path in self.checkout.absent_submodules:
            if (self._project.root / path / ".git").exists():
                raise setup.failure(f"The submodule {path} needs a commit that was never fetched.")
        self._ignored.copy_into(setup)
        for toolchain in self._toolchains:
            toolchain.configure(setup)
            toolchain.provide(setup)
        if settings.setup and not setup.is_set_up:
            self._set_up(setup, settings.setup, setup_key)
        for toolchain in self._toolchains:
            toolchain.finish(setup)
        if settings.build is None:
            for line in setup.builds:
                self._project.note(f"build (inferred): {line}")
                setup.require("build", line)
        elif settings.build:
            setup.require("build", settings.build)
        self._ignored.copy_programs_into(setup)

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
        return [(path, files[path]) for path in manifests(files) + scripts], world.packages


def _variables(
    project: Project, world: World, root: Path, folder: Path, inject: Mapping[str, str]
) -> dict[str, str]:
    scrubbed = (*REPOSITORY_VARIABLES, *_OUTER_RUN_VARIABLES)
    inherited = {k: v for k, v in project.environ.items() if k not in scrubbed}
    modules = {"redproof_pytest": "", **inject}
    return {
        **{k: v for k, v in {**inherited, **dict(world.env)}.items() if v is not None},
        **{name.upper(): options for name, options in modules.items()},
        MARKER: str(folder),
        "REDPROOF_CHAIN": "1",
        "REDPROOF_CHECKOUT": str(root),
        "REDPROOF_INJECT": " ".join(modules),
    }


def _link_neighbours(project: Project, home: Path) -> None:
    """Let `../library`, in the command or a manifest, lead where it does for the user."""
    texts = [project.shell_lines, *project.read(project.files, manifests(project.files)).values()]
    for name in {name for text in texts for name in re.findall(r"\.\./(\w[\w.-]{0,99})", text)}:
        neighbour = project.root.parent / name
        if name not in ("checkout", "index") and neighbour.exists():
            (home / name).symlink_to("checkout" if neighbour == project.root else neighbour)
