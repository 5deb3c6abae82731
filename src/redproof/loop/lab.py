"""The lab: runs a command in any world, in throwaway checkouts, leaving the user's files alone."""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from redproof.config import LoopSettings
from redproof.git import REPOSITORY_VARIABLES, Git
from redproof.loop.checkout import Checkout
from redproof.loop.processes import Processes
from redproof.loop.repository import create_private, require_history
from redproof.loop.scratch import scratch_folder
from redproof.loop.snapshot import LITTER, take_snapshot
from redproof.loop.world import Run, World

__all__ = ["Lab", "require_history"]
INJECT = Path(__file__).parent / "inject"


class Lab:
    @classmethod
    @contextlib.contextmanager
    def open(cls, git: Git, cwd: Path, command: str, settings: LoopSettings) -> Iterator["Lab"]:
        with scratch_folder() as folder:
            lab = cls(git, cwd, command, folder)
            try:
                yield lab
            finally:
                lab._processes.stop()

    def __init__(self, user: Git, cwd: Path, command: str, folder: Path) -> None:
        self.head = user.commit("HEAD")
        self.git = create_private(user, folder / "repository", self.head)
        self.red = World(take_snapshot(user, self.git, self.head).tree, self.head, command)
        self.dirty = self.red.tree != self.git.text("rev-parse", "HEAD^{tree}")
        self.subfolder = "/".join(cwd.resolve().relative_to(user.root.resolve()).parts)
        self.notes: list[str] = []
        self._folder = folder
        self._processes = Processes()
        self._numbers = itertools.count()
        self._idle: list[Checkout] = []
        self._lock = threading.Lock()

    def run(self, world: World, *, timeout: float, inject: Mapping[str, str] = {}) -> Run:
        with self._checkout() as checkout:
            return self._run(checkout, world, timeout, inject)

    def tree_after(self, world: World, *, timeout: float) -> tuple[Run, str]:
        with self._checkout() as checkout:
            return self._run(checkout, world, timeout, {}), checkout.current_tree(LITTER)

    def blind(self, run: Run) -> str | None:
        return None

    @contextlib.contextmanager
    def _checkout(self) -> Iterator[Checkout]:
        with self._lock:
            home = self._folder / f"bench-{next(self._numbers)}"
            checkout = (
                self._idle.pop()
                if self._idle
                else Checkout(self.git, home / "checkout", home / "index")
            )
        yield checkout
        self._idle.append(checkout)

    def _run(
        self, checkout: Checkout, world: World, timeout: float, inject: Mapping[str, str]
    ) -> Run:
        checkout.switch(world.tree, world.commit)
        folder = self._folder / f"run-{next(self._numbers)}"
        folder.mkdir()
        env = {k: v for k, v in os.environ.items() if k not in REPOSITORY_VARIABLES}
        env = {k: v for k, v in {**env, **dict(world.env)}.items() if v is not None}
        modules = {
            m: o
            for m, o in {"redproof_pytest": "", **inject}.items()
            if (INJECT / f"{m}.py").exists()
        }
        env |= {name.upper(): options for name, options in modules.items()}
        env |= {
            "REDPROOF_CHAIN": "1",
            "REDPROOF_RUN": str(folder),
            "REDPROOF_CHECKOUT": str(checkout.root),
            "REDPROOF_INJECT": " ".join(modules),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(INJECT), env.get("PYTHONPATH")])),
        }
        started, log = time.monotonic(), folder / "loop.log"
        cwd = checkout.root / self.subfolder
        cwd.mkdir(parents=True, exist_ok=True)
        code = self._processes.run(world.command, cwd=cwd, env=env, log=log, timeout=timeout)
        return Run(world, "loop", code, time.monotonic() - started, log, checkout.root, folder)
