"""The control run: the command in the user's own tree, on mounts that keep its writes away."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from redproof.ecosystems.table import gathered
from redproof.loop.checkout import UsersTree
from redproof.loop.mounts import COMPLAINT, can_mount, copy_on_write
from redproof.loop.processes import Processes
from redproof.loop.run_setup import PreparationFailed, RunSetup, TimeLimit, variables_for
from redproof.loop.surroundings import Surroundings
from redproof.loop.toolchain import Toolchain
from redproof.loop.twin import Twin
from redproof.loop.world import Run, World

# Docker's daemon is outside the mounts, and would write to the user's tree when given its path.
_NO_DAEMON = "redproof-no-daemon"


class Control:
    def __init__(
        self,
        twin: Twin,
        surroundings: Surroundings,
        home: Path,
        processes: Processes,
        toolchains: list[Toolchain],
    ) -> None:
        self._twin, self._project, self._surroundings = twin, twin.project, surroundings
        self._home, self._processes, self._toolchains = home, processes, toolchains
        home.mkdir()
        self.impossible = self._why_impossible()

    def run(self, world: World, folder: Path, limit: TimeLimit, inject: Mapping[str, str]) -> Run:
        """A built tree has first had the builds that a checkout gets, and lacks its caches."""
        project, is_built = self._project, world.place == "built tree"
        tree = UsersTree(project)
        env = variables_for(project, world, project.root, folder, inject)
        env["DOCKER_HOST"] = f"unix://{self._home}/{_NO_DAEMON}"
        setup = RunSetup(
            project, world, tree, folder, limit, self._processes, env, {}, False, time.monotonic()
        )
        caches = [n for n in self._twin.ignored.withheld if Path(n).name in gathered("litter")]
        view = copy_on_write(project.root, project.root, folder, caches if is_built else ())
        setup.around += self._surroundings.in_place(view, folder)
        for toolchain in self._toolchains:
            toolchain.configure(setup)
            toolchain.protect(setup)
        try:
            for line in project.builds if is_built else ():
                setup.require("build", line)
            run = setup.execute("loop", world.command, project.subfolder)
        except PreparationFailed as failed:
            run = failed.run
        said = run.log.read_text(errors="replace") if run.exit_code else ""
        if _NO_DAEMON in said or COMPLAINT.search(said):
            self.impossible = "the command does not work on a copy-on-write mount"
        written = view.changes or project.root
        return replace(run, site=replace(run.site, root=written, has_only_changes=True))

    def _why_impossible(self) -> str | None:
        project, twin = self._project, self._twin
        if not twin.is_of_tree or project.is_isolated:
            return "a commit is studied, and not your tree"
        if twin.no_mounts:
            return twin.no_mounts
        if twin.ignored.fenced:
            return f"your {next(iter(twin.ignored.fenced))} names something fenced"
        if project.is_costly_to_build:
            return "your tree has not been built, and building it is slow"
        device = project.root.stat().st_dev
        folders = (project.root / name for name in project.ignored if name.endswith("/"))
        if any(folder.exists() and folder.stat().st_dev != device for folder in folders):
            return "another file system is mounted in your tree"
        view = copy_on_write(project.root, project.root, self._home)
        if not can_mount(self._surroundings.in_place(view, self._home), project.root):
            return "your tree cannot be mounted copy-on-write"
        return None
