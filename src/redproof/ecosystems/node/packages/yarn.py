"""Yarn's Plug'n'Play, which has no `node_modules` to copy or to swap versions in."""

import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from redproof.ecosystems.node.formats import Locked, in_yarn_lock
from redproof.ecosystems.node.package_json import manifest, table
from redproof.ecosystems.node.packages.clients import calls_node, may_need_node
from redproof.loop.project import Project, folder_of
from redproof.loop.run_setup import RunSetup

_OTHER_LINKER = re.compile(r"""^nodeLinker: *["']?(node-modules|pnpm)""", re.MULTILINE)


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
        return in_yarn_lock((folder / "yarn.lock").read_text(errors="replace"))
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
