"""One run while it is being prepared: what the toolchains read, and what they add to."""

import math
import os
import shlex
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from redproof.ecosystems.site import Site
from redproof.git.command import REPOSITORY_VARIABLES
from redproof.loop.checkout import Checkout
from redproof.loop.injection import INJECT, MARKER, with_preload, with_startup
from redproof.loop.mounts import Mount, copy_on_write
from redproof.loop.outcome import has_printed_failure
from redproof.loop.patience import Patience, Watch
from redproof.loop.processes import Processes
from redproof.loop.project import Project, relocate
from redproof.loop.recording import attach
from redproof.loop.variables import TOOL_VARIABLE
from redproof.loop.world import Pace, Phase, Run, World

OUTSIDE = "outside.txt"  # in a run's folder: reasons to think that it missed the checkout's code
# A run's time-out is scaled to the loop, and says nothing of how long an install takes.
PREPARATION_SECONDS = 600
# Set when redproof itself runs inside a loop, and meant for that loop alone.
_OUTER_RUN_VARIABLES = ("REDPROOF_ORDER", "REDPROOF_TRACE")


def variables_for(
    project: Project, world: World, root: Path, folder: Path, inject: Mapping[str, str]
) -> dict[str, str]:
    scrubbed = (*REPOSITORY_VARIABLES, *_OUTER_RUN_VARIABLES)
    inherited = {k: v for k, v in project.environ.items() if k not in scrubbed}
    return {
        **{k: v for k, v in {**inherited, **dict(world.env)}.items() if v is not None},
        **{name.upper(): options for name, options in inject.items()},
        MARKER: str(folder),
        "REDPROOF_CHAIN": "1",
        "REDPROOF_CHECKOUT": str(root),
        "REDPROOF_INJECT": " ".join(inject),
    }


class PreparationFailed(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass(frozen=True)
class TimeLimit:
    loop_seconds: float
    deadline: float  # on the monotonic clock
    patience: Patience | None = None  # what may end the loop sooner

    def seconds_for(self, phase: str) -> float:
        seconds = self.loop_seconds
        if phase != "loop":
            seconds = max(seconds if math.isfinite(seconds) else 0, PREPARATION_SECONDS)
        return min(seconds, self.deadline - time.monotonic())


@dataclass(frozen=True)
class StandIn:
    """Today's packages, in place of those that an old commit locks."""

    lock: str  # names that lock file's content
    same_in_production: bool  # only packages for development differ


@dataclass
class RunSetup:
    project: Project
    world: World
    checkout: Checkout
    folder: Path
    limit: TimeLimit
    processes: Processes
    env: dict[str, str]  # as the user has it; paths are translated when a command starts
    moves: dict[str, str]  # the user's paths, and ours that stand in for them
    is_set_up: bool  # the `setup` setting has run here for these manifests, and its work is kept
    started: float  # on the monotonic clock
    spent: dict[Phase, float] = field(default_factory=dict)  # on commands
    builds: list[str] = field(default_factory=list)  # inferred shell lines
    can_mount: bool = False
    lent: list[Mount] = field(default_factory=list)  # inside the checkout
    around: list[Mount] = field(default_factory=list)  # these come after, and hide the user's tree
    stand_in: StandIn | None = None

    def __post_init__(self) -> None:
        # redproof may be installed in the user's environment, whose stand-in lacks these files.
        self.moves[str(INJECT)] = str(INJECT)

    @property
    def root(self) -> Path:
        return self.checkout.root

    def tries_todays_packages(self, lock: str, *, same_in_production: bool) -> bool:
        """At an old commit they spare an install, until a run shows that they do not do."""
        is_old = self.world.commit != self.project.head and not self.world.packages
        if is_old and lock not in self.project.unfit_locks:
            self.stand_in = StandIn(lock, same_in_production)
            return True
        return False

    def lend(self, name: str, hidden: Iterable[str] = ()) -> None:
        """Put a folder of the user's in the checkout, for this run's commands alone."""
        (self.root / name).mkdir(parents=True, exist_ok=True)
        self.lent.append(
            copy_on_write(self.project.root / name, self.root / name, self.folder, hidden)
        )

    def show_original(self, folder: Path) -> None:
        """Keep a folder of the user's tree readable at its own path, which shows the checkout."""
        if self.around and folder.is_relative_to(self.project.root) and folder != self.project.root:
            (self.root / folder.relative_to(self.project.root)).mkdir(parents=True, exist_ok=True)
            self.around.append(Mount(folder, folder, read_only=True, optional=True))

    def execute(self, phase: Phase, command: str, where: str) -> Run:
        cwd = self.root / where
        cwd.mkdir(parents=True, exist_ok=True)
        env = {name: self._translate(name, value) for name, value in self.env.items()}
        env["PWD"] = str(cwd)
        site, log = self._site(), self.folder / f"{phase}.log"
        if phase == "loop" and "REDPROOF_TRACE" in env:
            env["NODE_OPTIONS"] = with_preload(env.get("NODE_OPTIONS", ""), "redproof_trace.cjs")
        env = attach(site, env) if phase == "loop" else env | {"REDPROOF_REACH": ""}
        line, env = with_startup(relocate(command, self.moves), env)
        for wrapper in self.world.wrappers if phase == "loop" else ():
            line = f'{wrapper} "${{BASH:-sh}}" -c {shlex.quote(line)} "$0"'
        patience = self.limit.patience if phase == "loop" else None
        has_failed = partial(has_printed_failure, log, site)
        watch = Watch(patience, site, log, has_failed) if patience else None
        started = time.monotonic()
        code = self.processes.run(
            line,
            cwd=cwd,
            env=env,
            log=log,
            timeout=self.limit.seconds_for(phase),
            mounts=[*self.lent, *self.around],
            watch=watch,
        )
        self.spent[phase] = self.spent.get(phase, 0) + time.monotonic() - started
        return self._ended(phase, code, log, watch.pace if watch else Pace())

    def require(self, phase: Literal["setup", "build"], command: str, where: str = "") -> None:
        run = self.execute(phase, command, where)
        if run.exit_code != 0:
            raise PreparationFailed(run)

    def failure(self, reason: str) -> PreparationFailed:
        log = self.folder / "setup.log"
        log.write_text(f"{reason}\n", errors="backslashreplace")
        return PreparationFailed(self._ended("setup", 1, log, Pace()))

    def doubt(self, reason: str) -> None:
        with (self.folder / OUTSIDE).open("a", errors="backslashreplace") as file:
            file.write(f"{reason}\n")

    def prepend_path(self, folder: Path) -> None:
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env.get('PATH', os.defpath)}"

    def _ended(self, phase: Phase, code: int | None, log: Path, pace: Pace) -> Run:
        build, loop = self.spent.get("build", 0), self.spent.get("loop", 0)
        setup = time.monotonic() - self.started - build - loop
        seconds: dict[Phase, float] = {"setup": setup, "build": build, "loop": loop}
        return Run(self.world, phase, code, seconds, log, self._site(), pace)

    def _site(self) -> Site:
        return Site(
            root=self.root,
            tree=self.project.root if self.around else None,
            subfolder=self.project.subfolder,
            files=self.checkout.files,
            folder=self.folder,
        )

    def _translate(self, name: str, value: str) -> str:
        moved = relocate(value, self.moves) if "/" in value else value
        if moved == value or name == "HOME" or name.startswith("REDPROOF_"):
            return value
        if name.endswith("PATH"):
            return os.pathsep.join(map(self._translate_tool, value.split(os.pathsep)))
        return self._translate_tool(value) if TOOL_VARIABLE.search(name) else moved

    def _translate_tool(self, path: str) -> str:
        moved = relocate(path, self.moves)
        stays = moved != path and self.project.is_ignored(Path(path)) and not Path(moved).exists()
        return path if stays else moved
