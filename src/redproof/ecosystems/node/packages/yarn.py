"""Yarn's lock file, and Plug'n'Play, which has no `node_modules` to copy or to swap versions in."""

import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from redproof.ecosystems.node.package_json import PACKAGE_NAME, manifest, table
from redproof.ecosystems.node.packages.clients import calls_node, may_need_node
from redproof.loop.project import Project, folder_of
from redproof.loop.run_setup import RunSetup

_ENTRY = re.compile(r'^(\S.*):\n +version:? "?(\d+\.\d+\.\d+[\w.+-]*)', re.MULTILINE)
# A colon or a slash in the range means a workspace, a patch, a file or a repository.
_REQUEST = re.compile(rf"(?:{PACKAGE_NAME}@npm:)?({PACKAGE_NAME})@(?:npm:)?[^:/]*")
_NEED = re.compile(rf'^    "?({PACKAGE_NAME})"?: "?([^"\n]+)', re.MULTILINE)
_OTHER_LINKER = re.compile(r"""^nodeLinker: *["']?(node-modules|pnpm)""", re.MULTILINE)


@dataclass(frozen=True)
class Locked:
    name: str
    version: str
    requests: tuple[str, ...]  # such as `left-pad@npm:^1.0.0`


def locked(text: str) -> list[Locked]:
    """The packages that come from a registry; first, any that a workspace is said to ask for."""
    found = []
    for heading, version in _ENTRY.findall(text):
        requests = tuple(heading.replace('"', "").split(", "))
        if match := _REQUEST.fullmatch(requests[0]):
            found.append(Locked(match[1], version, requests))
    workspaces = (block for block in text.split("\n\n") if "@workspace:" in block.split("\n")[0])
    direct = {f"{name}@{wanted}" for name, wanted in _NEED.findall("\n".join(workspaces))}
    return sorted(found, key=lambda entry: direct.isdisjoint(entry.requests))


def plug_n_play(project: Project) -> str | None:
    """The folder of the lock file, if the project is installed that way and the loop may use it."""
    lock, settings = project.nearest("yarn.lock"), project.nearest(".yarnrc.yml") or ""
    if not (lock and may_need_node(project) and shutil.which("yarn")):
        return None
    folder = project.root / folder_of(lock)
    if (folder / ".pnp.cjs").exists():
        return folder_of(lock)
    texts = project.read(project.files, [lock, settings])
    by_default = "\n__metadata:" in texts[lock] and not (folder / "node_modules").exists()
    other = _OTHER_LINKER.search(texts.get(settings, ""))
    return folder_of(lock) if by_default and not other and calls_node(project) else None


def locked_in(folder: Path) -> list[Locked]:
    try:
        return locked((folder / "yarn.lock").read_text(errors="replace"))
    except OSError:
        return []


def install(setup: RunSetup, folder: str) -> None:
    """Before every run: Yarn only writes a map of its cache."""
    lock = setup.root / folder / "yarn.lock"
    before = lock.read_bytes() if lock.is_file() else None
    _install(setup, folder)
    # A stale lock file may be the very failure, and the install has just mended it.
    if before is not None and lock.read_bytes() != before:
        lock.write_bytes(before)


def _install(setup: RunSetup, folder: str) -> None:
    if (setup.root / folder / "package.json").exists():
        setup.project.note("setup (inferred): yarn install, in the checkout")
        setup.require("setup", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install", folder)


def resolve(setup: RunSetup, folder: str, pins: Iterable[tuple[str, str, list[Locked]]]) -> None:
    """Install each name at its version, in place of the entries given with it."""
    package, entries = manifest(setup.root / folder), locked_in(setup.root / folder)
    ours: dict[str, str] = {}
    for name, version, replaced in pins:
        if not replaced:
            package["dependencies"] = {**table(package, "dependencies"), name: version}
        for request in (request for entry in replaced for request in entry.requests):
            ours[request] = f"npm:{name}@{version}" if f"@npm:{name}@" in request else version
        if all(entry in replaced for entry in entries if entry.name == name):
            ours[name] = version  # also for the ranges that other pins bring
    # Yarn takes the first that matches.
    package["resolutions"] = ours | table(package, "resolutions") | ours
    (setup.root / folder / "package.json").write_text(json.dumps(package, indent=2) + "\n")
    _install(setup, folder)
