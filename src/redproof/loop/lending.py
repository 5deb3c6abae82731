"""Give one checkout the user's ignored files: as copies, or if large as copy-on-write mounts."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from redproof.ecosystems.table import gathered
from redproof.git.trees import changed_entries
from redproof.loop.ignored import SMALL, contents_of, is_linked_in
from redproof.loop.project import folder_of
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import copy_tree, remove, signature
from redproof.loop.twin import Twin
from redproof.loop.world import World
from redproof.redact import is_dotenv

_LIBRARY = re.compile(r"\.(so|pyd|dylib)$")
NATIVE_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90)$")


class Lender:
    def __init__(self, twin: Twin) -> None:
        self._twin, self._project = twin, twin.project
        self._copies: dict[str, object] = {}  # as they were made
        self._stale: list[str] = []  # left out of this run, since it has other sources for them
        self._programs: list[str] = []

    def kept(self, world: World) -> list[str]:
        wanted = tuple(f"{name}/" for name in self._twin.lent(world))
        self._copies = {k: v for k, v in self._copies.items() if f"{k}/".startswith(wanted)}
        return list(self._copies)

    def provide(self, setup: RunSetup) -> None:
        names = [part for name in self._twin.lent(setup.world) for part in self._parts(setup, name)]
        for name in self._copies.keys() - names:
            self._take_back(setup, name)
        for name in names:
            contents, source = self._twin.contents(name), self._project.root / name
            (setup.root / name).parent.mkdir(parents=True, exist_ok=True)
            secrets = [f for f in contents.files if self._twin.project.is_isolated and is_dotenv(f)]
            if setup.can_mount and _is_folder(source) and not contents.fits(SMALL):
                setup.lend(name, [secret.removeprefix(f"{name}/") for secret in secrets])
            elif name not in secrets:
                self._copy(setup, name, secrets)
        for name in self._twin.ignored.tools:
            self._provide_tools(setup, name)
        self._stale = self._built_from_other_sources(setup)
        for name in self._stale:
            remove(setup.root / name)

    def provide_programs(self, setup: RunSetup) -> None:
        """Last of all, so that a program which the build makes is never the user's stale one."""
        self._programs = [
            p for p in self._twin.ignored.programs if not os.path.lexists(setup.root / p)
        ]
        for name in self._programs:
            target = setup.root / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._project.root / name, target)
            os.utime(target, (0, 0))  # older than any source, should the command run `make`
            self._project.note(f"copied, though git ignores it: {name}")

    def look_back(self, setup: RunSetup, exit_code: int | None) -> None:
        for name in self._programs:
            program = setup.root / name
            if program.exists() and program.stat().st_mtime == 0:
                setup.doubt(
                    f"It ran a copy of your {name}, which nothing rebuilt. "
                    "Set [loop] build, or list it in [loop] copy if it is only a tool."
                )
        for name in self._stale:
            if exit_code and not (setup.root / name).exists():
                setup.doubt(
                    f"It lacks {name}, as yours is built from other sources. Set [loop] build."
                )
        for name in setup.world.toggled:
            if name in self._twin.ignored.data and self._was_made_again(setup.root, name):
                self._twin.remade.add(name)

    def _parts(self, setup: RunSetup, name: str) -> Iterator[str]:
        """What this world tracks comes from git, and nothing brings back a folder that it lacks."""
        source = self._project.root / name
        if name in setup.checkout.folders:
            for child in sorted(source.iterdir()) if _is_folder(source) else ():
                yield from self._parts(setup, f"{name}/{child.name}")
        elif not any(os.path.islink(setup.root / each) for each in PurePosixPath(name).parents):  # noqa: PTH114
            has_a_place = (setup.root / name).parent.is_dir() or self._project.is_ignored(
                source.parent
            )
            if has_a_place and name not in setup.checkout.files and os.path.lexists(source):
                yield name

    def _provide_tools(self, setup: RunSetup, name: str) -> None:
        source, target = self._project.root / name, setup.root / name
        if folder_of(name) not in setup.checkout.folders or target.exists() or not source.is_dir():
            return
        if setup.can_mount:
            setup.lend(name)
        elif is_linked_in(source):
            target.symlink_to(source)

    def _copy(self, setup: RunSetup, name: str, secrets: list[str]) -> None:
        target = setup.root / name
        if name in self._copies and self._copies[name] == _fingerprint(setup.root, name):
            return
        remove(target)
        copy_tree(self._project.root / name, target, self._project.root, setup.root)
        for file in secrets:
            remove(setup.root / file)
        if not self._twin.is_bound:
            for file in self._twin.contents(name).files:
                self._twin.repoint(setup.root, setup.root / file)
        self._copies[name] = _fingerprint(setup.root, name)

    def _take_back(self, setup: RunSetup, name: str) -> None:
        del self._copies[name]
        if name not in setup.checkout.files and name not in setup.checkout.folders:
            remove(setup.root / name)

    def _built_from_other_sources(self, setup: RunSetup) -> list[str]:
        """A compiled library, or `a.js` beside `a.ts`, is good only for the red state's sources."""
        project, listed = self._project, self._twin.listed
        files = [
            f
            for name in self._copies
            if name not in listed
            for f in self._twin.contents(name).files
        ]
        made = [f for f in files if _LIBRARY.search(f) or f.endswith(gathered("suffixes"))]
        if not made or setup.world.tree == project.tree:
            return []
        changes = changed_entries(project.git, project.tree, setup.world.tree)
        return [file for file in made if any(_is_source_of(c.new_path, file) for c in changes)]

    def _was_made_again(self, root: Path, name: str) -> bool:
        files = self._twin.contents(name).files
        same = filecmp.cmpfiles(self._project.root, root, files, shallow=False)[0]
        return bool(files) and len(same) == len(files)


def _is_source_of(source: str, made: str) -> bool:
    if _LIBRARY.search(made):
        return bool(NATIVE_SOURCE.search(source))
    one, other = PurePosixPath(source), PurePosixPath(made)
    stem = re.split(r"_pb2|_grpc|\.", other.name)[0]
    return one.stem == stem and one.suffix not in ("", other.suffix, ".md", ".rst", ".txt")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _fingerprint(root: Path, name: str) -> object:
    files = contents_of(root, name).files
    paths = {name, *files, *map(folder_of, files)} - {folder_of(name)}
    return [signature(f"{root}/{path}") for path in sorted(paths)]
