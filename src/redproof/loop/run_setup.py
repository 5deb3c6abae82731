"""One run while it is being prepared: what the toolchains read, and what they add to."""

import json
import os
import re
import shlex
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from redproof.git.command import REPOSITORY_VARIABLES
from redproof.loop.checkout import Checkout
from redproof.loop.mounts import Mount, copy_on_write
from redproof.loop.processes import MARKER, Processes
from redproof.loop.project import Project, relocate
from redproof.loop.variables import TOOL_VARIABLE
from redproof.loop.world import Phase, Run, World

INJECT = Path(__file__).parent / "inject"
OUTSIDE = "outside.txt"  # in a run's folder: reasons to think that it missed the checkout's code
# A run's time-out is scaled to the loop, and says nothing of how long an install takes.
PREPARATION_SECONDS = 600
# Set when redproof itself runs inside a loop, and meant for that loop alone.
_OUTER_RUN_VARIABLES = ("REDPROOF_PYTEST_RECORDING", "REDPROOF_ORDER")


def variables_for(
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


def with_preload(node_options: str, name: str) -> str:
    """A value for NODE_OPTIONS that also loads one of our injected scripts."""
    ours = f"--require {json.dumps(str(INJECT / name), ensure_ascii=False)}"
    return node_options if ours in node_options else f"{ours} {node_options}".strip()


class PreparationFailed(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass(frozen=True)
class TimeLimit:
    loop_seconds: float
    deadline: float  # on the monotonic clock

    def seconds_for(self, phase: str) -> float:
        seconds = max(self.loop_seconds, 0 if phase == "loop" else PREPARATION_SECONDS)
        return min(seconds, self.deadline - time.monotonic())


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

    def __post_init__(self) -> None:
        # redproof may be installed in the user's environment, whose stand-in lacks these files.
        self.moves[str(INJECT)] = str(INJECT)

    @property
    def root(self) -> Path:
        return self.checkout.root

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
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECT), env.get("PYTHONPATH")]))
        # `PYTHONPATH=src pytest` would otherwise drop our start-up module.
        line = re.sub(
            r"""(?<![\w$'"{])PYTHONPATH=(?=[^\s;])""",
            lambda found: f"{found[0]}${{REDPROOF_STARTUP}}:",
            relocate(command, self.moves),
        )
        for wrapper in self.world.wrappers if phase == "loop" else ():
            line = f'{wrapper} "${{BASH:-sh}}" -c {shlex.quote(line)} "$0"'
        env["REDPROOF_STARTUP"] = str(INJECT)
        timeout = self.limit.seconds_for(phase)
        log, started = self.folder / f"{phase}.log", time.monotonic()
        code = self.processes.run(
            line, cwd=cwd, env=env, log=log, timeout=timeout, mounts=[*self.lent, *self.around]
        )
        self.spent[phase] = self.spent.get(phase, 0) + time.monotonic() - started
        return self._ended(phase, code, log)

    def require(self, phase: Literal["setup", "build"], command: str, where: str = "") -> None:
        run = self.execute(phase, command, where)
        if run.exit_code != 0:
            raise PreparationFailed(run)

    def failure(self, reason: str) -> PreparationFailed:
        log = self.folder / "setup.log"
        log.write_text(f"{reason}\n", errors="backslashreplace")
        return PreparationFailed(self._ended("setup", 1, log))

    def doubt(self, reason: str) -> None:
        with (self.folder / OUTSIDE).open("a", errors="backslashreplace") as file:
            file.write(f"{reason}\n")

    def prepend_path(self, folder: Path) -> None:
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env.get('PATH', os.defpath)}"

    def preload_in_node(self, name: str) -> None:
        self.env["NODE_OPTIONS"] = with_preload(self.env.get("NODE_OPTIONS", ""), name)

    def _ended(self, phase: Phase, code: int | None, log: Path) -> Run:
        build, loop = self.spent.get("build", 0), self.spent.get("loop", 0)
        setup = time.monotonic() - self.started - build - loop
        seconds: dict[Phase, float] = {"setup": setup, "build": build, "loop": loop}
        tree = self.project.root if self.around else None
        return Run(self.world, phase, code, seconds, log, self.root, self.folder, tree)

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
