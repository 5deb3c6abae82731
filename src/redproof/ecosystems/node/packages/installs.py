"""Node: each checkout has a `node_modules` of its own, whose links lead to its own packages.

A link to the user's folder will not do: Node resolves links, and would run the user's workspace.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from redproof.ecosystems.node.package_json import parse_object, table
from redproof.ecosystems.node.packages import pins as node_packages
from redproof.ecosystems.node.packages import yarn
from redproof.ecosystems.node.packages.builds import NodeBuilds
from redproof.ecosystems.node.packages.clients import calls_node, may_need_node
from redproof.git.trees import Entry
from redproof.loop.ignored import SMALL, contents_of
from redproof.loop.project import Project, folder_of, manifests, relocate
from redproof.loop.run_setup import PreparationFailed, RunSetup
from redproof.loop.scratch import copy_tree, move, remove
from redproof.loop.toolchain import Toolchain

_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile --prefer-offline",
    "package-lock.json": "npm ci --prefer-offline --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --prefer-offline --no-audit --no-fund",
    "yarn.lock": "yarn install --frozen-lockfile",
}
_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}
_INSTALLING = re.compile(r"\b(npm|pnpm|yarn|bun) +(ci|i|install|add|update)\b|\byarn *($|[;&\n])")
_BORROWED = "borrowed"


class Node(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._needed = may_need_node(project)
        self._root = project.checkout_in(home)
        self._shelves = home / "node"  # modules wait here between runs, by lock file
        self._theirs = [
            name.rstrip("/") for name in project.ignored if Path(name).name == "node_modules"
        ]
        locks = [path for name in _INSTALLS for path in manifests(project.manifests, name)]
        self._lock = project.nearest(*_INSTALLS) or (locks[0] if len(locks) == 1 else "")
        manager = _INSTALLS.get(Path(self._lock).name, "npm").split()[0]
        self._builds = NodeBuilds(project, manager, home / "node-builds")
        self._is_large = any(
            not contents_of(project.root, n, SMALL).fits(SMALL) for n in self._theirs
        )
        self._plug_n_play = yarn.plug_n_play(project)
        self._failed: set[str] = set()
        self._in_use = ""
        self._folders: list[str] = []
        self._contents: dict[str, set[Path]] = {}
        self._undo = contextlib.ExitStack()

    def tidy(self) -> list[str]:
        self._undo.close()
        for name in self._folders:
            folder = self._root / name
            if folder.is_dir():
                for written in set(folder.iterdir()) - self._contents.get(name, set()):
                    if name in self._contents or written.name in _CACHES:
                        remove(written)
                move(folder, self._shelves / self._in_use / name)
        self._folders, self._contents = [], {}
        return []

    def provide(self, setup: RunSetup) -> None:
        if not self._needed:
            return
        setup.env.setdefault("npm_config_update_notifier", "false")
        # pnpm takes modules that were moved for stale, and would fail or install them anew.
        setup.env |= {f"{tool}_config_verify_deps_before_run": "false" for tool in ("npm", "pnpm")}
        if self._plug_n_play is not None:
            if self._project.settings.setup is None:
                yarn.install(setup, self._plug_n_play)
            return
        packages = map(folder_of, manifests(setup.checkout.manifests, "package.json"))
        folders = {f"{folder}/node_modules".lstrip("/") for folder in packages}
        folders |= {name for name in self._theirs if (setup.root / name).parent.is_dir()}
        if not folders.isdisjoint(setup.checkout.folders):
            return  # they are committed
        key = self._lock_key(setup)
        if key != _BORROWED and not (self._shelves / key).exists():
            key = self._install(setup, key, folders)
        if key == _BORROWED and self._can_mount(setup):
            self._project.note("borrowed, copy-on-write: node_modules")
            self._project.has_mounted_packages = True
            for name in folders.intersection(self._theirs):
                setup.lend(name, (c for c in _CACHES if (self._project.root / name / c).exists()))
            return
        if key == _BORROWED and not (self._shelves / key).exists():
            self._borrow(setup)
        self._in_use, self._folders = key, sorted(folders)
        for name in self._folders:
            if (self._shelves / key / name).exists():
                move(self._shelves / key / name, setup.root / name)

    def finish(self, setup: RunSetup) -> None:
        folders = [setup.root / name for name in self._folders if (setup.root / name).is_dir()]
        self._contents = {
            folder.relative_to(setup.root).as_posix(): {
                path for path in folder.iterdir() if path.name not in _CACHES
            }
            for folder in folders
        }
        node_packages.pin(setup, folders, self._plug_n_play, self._undo)
        if self._needed and self._project.settings.build is None:
            self._builds.plan(setup)

    def built(self, setup: RunSetup) -> None:
        self._builds.shelve(setup)

    def fell_short(self, output: str) -> bool:
        return self._builds.were_missed(output)

    def _can_mount(self, setup: RunSetup) -> bool:
        """Installers and our own pins need a real folder."""
        installs = setup.world.packages or _INSTALLING.search(self._project.shell_lines)
        return bool(
            self._is_large and setup.around and not (installs or self._project.settings.setup)
        )

    def _lock_key(self, setup: RunSetup) -> str:
        """Names the modules that this world needs. The user's are taken to fit the red state."""
        entry = setup.checkout.files.get(self._lock)
        if entry is None or self._project.settings.setup is not None:
            return _BORROWED
        if not (self._theirs or calls_node(self._project)):
            return _BORROWED
        if self._theirs and entry == self._project.files[self._lock]:
            return _BORROWED
        both = (setup.checkout.files, self._project.files)
        locks = [self._project.read(files, [self._lock])[self._lock] for files in both]
        key, red = (_digest(self._lock, text) for text in locks)
        if key in self._failed or (self._theirs and key == red):
            return _BORROWED
        if key != red and (self._theirs or (self._shelves / red).exists()):
            then, today = (self._in_production(*pair) for pair in zip(both, locks, strict=True))
            if setup.tries_todays_packages(key, same_in_production=then == today):
                return _BORROWED if self._theirs else red
        return key

    def _in_production(self, files: Mapping[str, Entry], lock: str) -> object:
        """The packages that the project's own code may load, as nearly as the lock file tells."""
        if self._lock.endswith(".json") and (packages := table(parse_object(lock), "packages")):
            return {
                path: entry.get("version")
                for path, entry in packages.items()
                if "node_modules/" in path and isinstance(entry, dict) and not entry.get("dev")
            }
        texts = self._project.read(files, manifests(self._project.manifests, "package.json"))
        return any(table(parse_object(text), "dependencies") for text in texts.values()) and lock

    def _install(self, setup: RunSetup, key: str, folders: set[str]) -> str:
        line = _INSTALLS[Path(self._lock).name]
        self._project.note(f"setup (inferred): {line}, in the checkout")
        try:
            setup.require("setup", f"npm_config_fetch_retries=0 {line}", folder_of(self._lock))
        except PreparationFailed:
            for name in folders:
                remove(setup.root / name)
            self._failed.add(key)
            instead = "borrowed yours instead" if self._theirs else "ran without node_modules"
            self._project.note(f"could not install from one {self._lock}; {instead}")
            return _BORROWED
        (self._shelves / key).mkdir(parents=True)
        return key

    def _borrow(self, setup: RunSetup) -> None:
        shelf = self._shelves / _BORROWED
        shelf.mkdir(parents=True)
        for name in self._theirs:
            self._project.note("borrowed, as a copy: node_modules")
            (shelf / name).mkdir(parents=True)
            for child in (self._project.root / name).glob("*"):
                if child.name not in _CACHES:
                    copy_tree(child, shelf / name / child.name, self._project.root, setup.root)
            for program in (shelf / name).glob(".bin/*"):  # pnpm writes absolute paths in these
                if program.is_file() and not program.is_symlink():
                    text = relocate(os.fsdecode(program.read_bytes()), setup.moves)
                    program.write_bytes(os.fsencode(text))


def _digest(path: str, text: str) -> str:
    """npm's lock repeats the project's own version, whose bumps need no new install."""
    packages = parse_object(text).get("packages") if path.endswith(".json") else None
    if isinstance(packages, dict):
        text = repr([item for item in packages.items() if "node_modules/" in item[0]])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
