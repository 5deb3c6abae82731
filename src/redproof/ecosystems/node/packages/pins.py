"""Exact versions of npm packages, swapped into a checkout's own `node_modules` for one run."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from redproof.ecosystems.node.formats import PREFIX, Locked
from redproof.ecosystems.node.package_json import manifest
from redproof.ecosystems.node.packages import clients as node_clients
from redproof.ecosystems.node.packages import yarn
from redproof.ecosystems.node.packages.modules import Copy, copies, find, needs_in
from redproof.ecosystems.node.packages.ranges import satisfies
from redproof.ecosystems.packages import any_copy
from redproof.loop.registry import cached_install, setting
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import copy_tree, remove

NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*")
_VERSION = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?")
QUIETLY = ("--legacy-peer-deps", "--no-audit", "--no-fund", "--fetch-retries=0")

_Held = TypeVar("_Held", Copy, Locked)


def pin(
    setup: RunSetup, folders: list[Path], plug_n_play: str | None, undo: contextlib.ExitStack
) -> None:
    if not any(name.startswith(PREFIX) for name, _ in setup.world.packages):
        return
    if plug_n_play is not None:
        pins = _pins(setup, yarn.locked_in(setup.root / plug_n_play))
        yarn.resolve(setup, plug_n_play, [(name, to, held) for name, to, held in pins if to])
        return
    swapped: dict[Path, Path] = {}
    for name, version, held in _pins(setup, copies(folders, setup.root)):
        places = [each.place for each in held]
        if not version:
            for place in places:
                _replace(setup, place, undo)
            continue
        if not places:
            places = [setup.root / "node_modules" / name]
            if places[0].exists() and manifest(places[0]).get("name", name) != name:
                raise setup.failure(
                    f"{name}@{version} cannot be tried: here, that name is an alias."
                )
        source = _install(setup, name, version)
        for place in places:
            _swap(setup, source, place, undo)
            swapped[place] = source
        for modules in folders:
            _link_programs(setup, modules, name, undo)
    for place, source in swapped.items():
        _supply(setup, source, place, undo)
    if folders:
        node_clients.keep_through_installs(setup, folders)


def _pins(setup: RunSetup, held: Sequence[_Held]) -> Iterator[tuple[str, str | None, list[_Held]]]:
    """Each package, its wanted version, and the copies which that replaces."""
    today = setup.project.node_packages
    for full_name, version in setup.world.packages:
        if not full_name.startswith(PREFIX):
            continue
        name = any_copy(full_name).removeprefix(PREFIX)
        if not NAME.fullmatch(name) or (version and not _VERSION.fullmatch(version)):
            raise setup.failure(f"{name!r} {version!r} is not a package's name and version.")
        every = [each for each in held if each.name == name]
        same = [each for each in every if each.version == today.get(full_name)]
        # At another commit, the copy that is meant has another version.
        others = {v for key, v in today.items() if any_copy(key) == PREFIX + name}
        moved = [each for each in every if each.version not in others]
        yield name, version, (version and (same or moved)) or every


def _swap(setup: RunSetup, source: Path, place: Path, undo: contextlib.ExitStack) -> None:
    """Change the package's own files. Those nested in it are other packages, and stay."""
    if place.is_symlink() or not place.is_dir():
        _replace(setup, place, undo)
        place.mkdir()
    for name in {path.name for path in (*place.iterdir(), *source.iterdir())} - {"node_modules"}:
        _replace(setup, place / name, undo)
        copy_tree(source / name, place / name, source, place)


def _supply(setup: RunSetup, source: Path, place: Path, undo: contextlib.ExitStack) -> None:
    """Add what the swapped package needs and the project lacks.

    Its fresh install holds the newest of everything, which must not hide the versions under test.
    """
    own = manifest(source)
    bundles = own.get("bundleDependencies") or own.get("bundledDependencies")
    needy, added = [source], set()
    for package in needy:
        for name, wanted in needs_in(manifest(package)).items():
            fresh, ours = find(name, package, source), find(name, place, setup.root)
            if fresh is None or fresh in added:
                continue
            if fresh == source / "node_modules" / name:
                bundled = bundles is True or name in (bundles or ())
                if not bundled and ours and _will_do(ours, fresh, wanted):
                    continue
                target = place / "node_modules" / name
                _replace(setup, target, undo)
                copy_tree(fresh, target, source, place)
            added.add(fresh)
            needy.append(fresh)


def _will_do(ours: Path, fresh: Path, wanted: str) -> bool:
    version = str(manifest(ours).get("version"))
    return version == manifest(fresh).get("version") or satisfies(version, wanted)


def _replace(setup: RunSetup, place: Path, undo: contextlib.ExitStack) -> None:
    """Clear `place`, until the next switch."""
    if not place.parent.resolve().is_relative_to(setup.root):
        raise setup.failure(f"{place.name} cannot be changed: a link leads out of the checkout.")
    place.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(place):
        aside = setup.folder / f"aside-{os.urandom(6).hex()}"
        place.rename(aside)
        undo.callback(_put_back, aside, place)
    undo.callback(remove, place)


def _put_back(aside: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    aside.rename(place)


def _link_programs(setup: RunSetup, modules: Path, name: str, undo: contextlib.ExitStack) -> None:
    programs = manifest(modules / name).get("bin")
    if isinstance(programs, str):
        programs = {name: programs}
    for program, script in programs.items() if isinstance(programs, dict) else []:
        link = modules / ".bin" / Path(program).name
        _replace(setup, link, undo)
        link.symlink_to(modules / name / script)


def _install(setup: RunSetup, name: str, version: str) -> Path:
    project = setup.project
    wanted = [
        f"{name}@{version}",
        *node_clients.registry_options(project, name),
        *node_clients.script_options(project, name),
    ]

    def line(target: Path) -> str:
        settings = node_clients.settings_file(project)
        link = shlex.join(["ln", "-s", str(settings), str(target / ".npmrc")])
        options = ["--install-strategy=shallow", *QUIETLY]
        install = ["npm", "install", "--prefix", str(target), *options, *wanted]
        return f"{link} && {shlex.join(install)}"

    node = setting(
        ["node", "-p", "process.platform + process.arch + process.versions.modules"], project
    )
    folder = cached_install(setup, ("npm", node.strip()), " ".join(wanted), line)
    return folder / "node_modules" / name
