"""Keep a build's work between the runs of one checkout, as far as its tool can be trusted with it.

The work waits outside the checkout, on a shelf for each way of building.
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from redproof.ecosystems.base import Build
from redproof.ecosystems.table import ECOSYSTEMS, named, runners
from redproof.git.trees import Change, changed_entries
from redproof.loop.checkout import Checkout
from redproof.loop.ignored import is_environment, is_program
from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import move, remove
from redproof.loop.world import Run, World
from redproof.shell.steps import commands

MAX_SHELVES = 3  # for each tool
# A pass that only a warm build gives is seen this often before it is put down to the warmth.
MAX_DOUBTS = 3
PROSE = (".md", ".rst", ".adoc")
_IN_THE_WAY = re.compile(r"(?i)(directory|mkdir).*(file exists|already exists)")


@dataclass
class _Shelf:
    folder: Path
    tree: str = ""  # that it was built from
    paths: list[str] = field(default_factory=list)


class WarmBuilds:
    def __init__(self, project: Project, home: Path) -> None:
        self._project, self._home = project, home
        self._builds = {b: _follows(b, project) for b in _builds_of(project)}
        self._shelves: dict[Build, dict[object, _Shelf]] = {build: {} for build in self._builds}
        self._numbers = count()
        self._others: set[str] = set()  # what was in the checkout before any command ran
        self._warm: list[Build] = []  # in the latest run
        self._failed_cold: set[object] = set()
        self._doubts = 0
        self._is_trusted = self._goes_cold = False

    def restore(self, setup: RunSetup) -> None:
        self._others, self._warm = setup.checkout.untracked() if self._builds else set(), []
        for build, follows in self._builds.items():
            shelf = self._shelves[build].pop(_recipe(build, setup.world), None)
            if shelf is None:
                continue
            if self._goes_cold:
                remove(shelf.folder)
            changes = changed_entries(self._project.git, shelf.tree, setup.world.tree)
            if not all(_is_followed(change, follows) for change in changes):
                _keep_only(shelf.folder, build.durable)
            for path in shelf.paths:
                if (shelf.folder / path).exists() and not os.path.lexists(setup.root / path):
                    move(shelf.folder / path, setup.root / path)
                    self._warm.append(build)
            remove(shelf.folder)
        self._goes_cold = False

    def work_in(self, checkout: Checkout) -> list[str]:
        new = checkout.untracked() - self._others if self._builds else set()
        return [
            p
            for build in self._builds
            for name in new
            for p in _work_of(build, checkout.root, name)
        ]

    def shelve(self, checkout: Checkout, run: Run, keep: list[str]) -> None:
        """Put away what `run` built, but for what stays in the checkout anyway."""
        new = checkout.untracked().difference(self._others, keep) if self._builds else set()
        for build in self._builds:
            # A tool that goes by times alone takes a half-written file for a whole one.
            if run.exit_code is None and build.follows is not None:
                continue
            shelf = _Shelf(self._home / f"warm-{next(self._numbers)}", run.world.tree)
            shelf.paths = [path for name in new for path in _work_of(build, checkout.root, name)]
            for path in shelf.paths:
                move(checkout.root / path, shelf.folder / path)
                _remove_results(build, shelf.folder / path)
            shelves = self._shelves[build]
            shelves |= {_recipe(build, run.world): shelf} if shelf.paths else {}
            if len(shelves) > MAX_SHELVES:
                remove(shelves.pop(next(iter(shelves))).folder)
            if shelf.paths:
                _let_the_clock_move(shelf.folder)

    def may_have_misled(self, run: Run) -> bool:
        """If so, the next run is cold. A check of the compiler's warnings passes when warm."""
        doubtful = [build for build in self._builds if build.follows is not None]
        state = run.world.tree, _recipe(None, run.world)
        if not self._warm:
            if run.exit_code:
                self._failed_cold.add(state)
            self._is_trusted |= run.exit_code == 0 and state in self._failed_cold
            return False
        if run.exit_code and _IN_THE_WAY.search(run.log.read_text(errors="replace")):
            self._builds = {}
            return True
        is_new_pass = run.exit_code == 0 and state in self._failed_cold
        if self._is_trusted or not is_new_pass or set(doubtful).isdisjoint(self._warm):
            return False
        self._doubts += 1
        self._goes_cold = True
        self._builds = self._builds if self._doubts < MAX_DOUBTS else {}
        return True


def _let_the_clock_move(folder: Path) -> None:
    """A source written in the same tick as its output would not look newer."""
    # The make of macOS counts whole seconds, as some file systems do.
    is_coarse = sys.platform != "linux" or not folder.stat().st_mtime_ns % 10**9
    time.sleep(0.02 + (1 - time.time() % 1 if is_coarse else 0))


def _builds_of(project: Project) -> Iterator[Build]:
    names = "\n".join({path.rpartition("/")[2] for path in project.files})
    for build in (build for each in ECOSYSTEMS.values() for build in each.builds):
        if re.search(f"^({build.file})$", names, re.MULTILINE):
            yield build


def _follows(build: Build, project: Project) -> tuple[str, ...] | None:
    if build.unless and project.git.succeeds("grep", "-qIE", build.unless, project.tree):
        return ()
    return build.follows


def _is_followed(change: Change, follows: tuple[str, ...] | None) -> bool:
    """A file that came or went may leave its output behind, so only edits are."""
    is_edit = bool(change.old and change.new)
    path = change.new_path
    return follows is None or path.endswith(PROSE) or (is_edit and path.endswith(follows))


def _recipe(build: Build | None, world: World) -> object:
    """All but the files that decides what is built. Which tests are then run does not."""
    if build and build.serves_any_command:
        return None
    steps = ([word.text for word in words] for words in commands(world.command))
    building = tuple(map(_without_tests, steps)) or world.command
    return building, world.env, world.packages, world.tools, world.toggled, world.wrappers


def _without_tests(words: list[str]) -> tuple[str, ...]:
    starts = (runner.find(words) for runner in runners())
    return tuple(words[: next((at for at in starts if at is not None), None)])


def _work_of(build: Build, root: Path, name: str) -> Iterator[str]:
    path = root / name
    if path.is_symlink():
        return
    if not path.is_dir():
        yield from [name] if path.is_file() and name.endswith(build.suffixes) else []
    elif path.name in build.folders or (build.mark and (path / build.mark).is_file()):
        yield name
    elif is_environment(path):
        return
    elif build.suffixes or (build.mark and any(path.glob(f"*/{build.mark}"))):
        for child in list(path.iterdir()):
            yield from _work_of(build, root, f"{name}/{child.name}")


def _remove_results(build: Build, folder: Path) -> None:
    """No later run may read this one's reports, nor start a program that it did not build."""
    for path in (path for pattern in build.results for path in list(folder.glob(pattern))):
        remove(path)
    for path in (path for pattern in build.programs for path in list(folder.glob(pattern))):
        if is_program(path):
            path.unlink()


def _keep_only(folder: Path, durable: tuple[str, ...]) -> None:
    if not durable:
        remove(folder)
        return
    kept = named(durable)
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not kept.search(name)]
        for name in files:
            if not kept.search(name):
                Path(parent, name).unlink()
