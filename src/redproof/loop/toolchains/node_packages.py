"""Exact versions of npm packages, swapped into a checkout's own `node_modules` for one run."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from redproof.loop.checkout import Checkout
from redproof.loop.job import Job
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.scratch import copy_tree, remove
from redproof.loop.toolchains.node_builds import parse_object
from redproof.loop.toolchains.registry import ask, cached_install
from redproof.text import decode

PREFIX = "npm:"
_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*")
_VERSION = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?")


def installed(project: Project, checkout: Checkout) -> dict[str, str]:
    """Where a package is there in several versions, the one nearest to the project's own code."""
    packages = sorted(manifests(checkout.files, "package.json"), key=len)
    folders = [project.subfolder, "", *map(folder_of, packages)]
    versions: dict[str, str] = {}
    for modules in _with_hoisted(checkout.root / folder / "node_modules" for folder in folders):
        for package in (*modules.glob("[!.@]*"), *modules.glob("@*/*")):
            if "node_modules" in package.resolve().parts and (version := _version(package)):
                versions.setdefault(PREFIX + package.relative_to(modules).as_posix(), version)
    return versions


def published(project: Project, name: str) -> list[str]:
    name = name.removeprefix(PREFIX)
    if not _NAME.fullmatch(name):
        return []
    answer = ask(["npm", "view", name, "versions", "--json", "--fetch-retries=0"], project)
    try:
        listed = json.loads(answer)
    except ValueError:
        return []
    versions = [listed] if isinstance(listed, str) else listed
    releases = [version for version in versions if re.fullmatch(r"\d+\.\d+\.\d+", str(version))]
    return sorted(releases, key=lambda version: [int(part) for part in version.split(".")])


def pin(job: Job, folders: list[Path], undo: contextlib.ExitStack) -> None:
    for full_name, version in job.world.packages:
        if not full_name.startswith(PREFIX):
            continue
        name = full_name.removeprefix(PREFIX)
        if not _NAME.fullmatch(name) or (version and not _VERSION.fullmatch(version)):
            raise job.failure(f"{name!r} {version!r} is not a package's name and version.")
        source = _install(job, name, version) if version else None
        places = _places(job, folders, name, every_version=source is None)
        for place in places or [job.root / "node_modules" / name]:
            _replace(job, place, undo)
            if source:
                copy_tree(source, place, source, place)
        for modules in folders if source else []:
            _link_programs(job, modules, name, undo)


def _places(job: Job, folders: list[Path], name: str, every_version: bool) -> list[Path]:
    """The real folders behind the package; a copy nested for another's sake keeps its version."""
    found = [modules / name for modules in _with_hoisted(folders) if (modules / name).exists()]
    if not every_version:
        usual = job.project.node_packages.get(PREFIX + name)
        found = [place for place in found if _version(place) == usual] or found
    inside = (p.resolve() if p.resolve().is_relative_to(job.root) else p for p in found)
    return list(dict.fromkeys(inside))


def _replace(job: Job, place: Path, undo: contextlib.ExitStack) -> None:
    """Clear `place`, until the next switch."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(place):
        aside = job.folder / f"aside-{os.urandom(6).hex()}"
        place.rename(aside)
        undo.callback(_put_back, aside, place)
    undo.callback(remove, place)


def _put_back(aside: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    aside.rename(place)


def _link_programs(job: Job, modules: Path, name: str, undo: contextlib.ExitStack) -> None:
    programs = _manifest(modules / name).get("bin")
    if isinstance(programs, str):
        programs = {name: programs}
    for program, script in programs.items() if isinstance(programs, dict) else []:
        link = modules / ".bin" / Path(program).name
        _replace(job, link, undo)
        link.symlink_to(modules / name / script)


def _install(job: Job, name: str, version: str) -> Path:
    def line(target: Path) -> str:
        # With --prefix, npm reads the project's settings from there. They may hold a token.
        settings = job.project.root / (job.project.nearest(".npmrc") or ".npmrc")
        link = shlex.join(["ln", "-s", str(settings), str(target / ".npmrc")])
        options = ["--install-strategy=shallow", "--legacy-peer-deps", "--no-audit", "--no-fund"]
        install = ["npm", "install", "--prefix", str(target), *options, f"{name}@{version}"]
        return f"{link} && {shlex.join(install)} --fetch-retries=0"

    node = ask(
        ["node", "-p", "process.platform + process.arch + process.versions.modules"], job.project
    )
    folder = cached_install(job, ("npm", node.strip()), f"{name}@{version}", line)
    return folder / "node_modules" / name


def _with_hoisted(folders: Iterable[Path]) -> list[Path]:
    """pnpm links indirect dependencies from a folder of its own."""
    direct = list(dict.fromkeys(folders))
    return direct + [folder / ".pnpm/node_modules" for folder in direct]


def _manifest(package: Path) -> dict[str, object]:
    try:
        return parse_object(decode((package / "package.json").read_bytes()))
    except OSError:
        return {}


def _version(package: Path) -> str:
    return str(_manifest(package).get("version", ""))
