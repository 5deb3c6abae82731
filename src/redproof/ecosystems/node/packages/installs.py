"""Node: each checkout has a real copy of `node_modules`, whose links lead to its own packages.

A link to the user's folder will not do: Node resolves links, and would run the user's workspace.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from redproof.ecosystems.node.package_json import parse_object
from redproof.ecosystems.node.packages import pins as node_packages
from redproof.ecosystems.node.packages import yarn
from redproof.ecosystems.node.packages.builds import NodeBuilds
from redproof.ecosystems.node.packages.clients import calls_node, may_need_node
from redproof.loop.project import Project, folder_of, manifests, relocate
from redproof.loop.run_setup import PreparationFailed, RunSetup
from redproof.loop.scratch import copy_tree, remove
from redproof.loop.toolchain import Toolchain

_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile --prefer-offline",
    "package-lock.json": "npm ci --prefer-offline --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --prefer-offline --no-audit --no-fund",
    "yarn.lock": "yarn install --frozen-lockfile",
}
_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}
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
        locks = [path for name in _INSTALLS for path in manifests(project.files, name)]
        self._lock = project.nearest(*_INSTALLS) or (locks[0] if len(locks) == 1 else "")
        self._builds = NodeBuilds(project, _INSTALLS.get(Path(self._lock).name, "npm").split()[0])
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
                _move(folder, self._shelves / self._in_use / name)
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
        packages = map(folder_of, manifests(setup.checkout.files, "package.json"))
        folders = {f"{folder}/node_modules".lstrip("/") for folder in packages}
        folders |= {name for name in self._theirs if (setup.root / name).parent.is_dir()}
        committed = tuple(f"{name}/" for name in folders)
        if any(path.startswith(committed) for path in setup.checkout.files):
            return
        key = self._lock_key(setup)
        if key != _BORROWED and not (self._shelves / key).exists():
            key = self._install(setup, key, folders)
        if key == _BORROWED and not (self._shelves / key).exists():
            self._borrow(setup)
        self._in_use, self._folders = key, sorted(folders)
        for name in self._folders:
            if (self._shelves / key / name).exists():
                _move(self._shelves / key / name, setup.root / name)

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
            setup.builds += self._builds.lines(setup)

    def _lock_key(self, setup: RunSetup) -> str:
        """Names the modules that this world needs. The user's are taken to fit the red state."""
        entry = setup.checkout.files.get(self._lock)
        if entry is None or self._project.settings.setup is not None:
            return _BORROWED
        if not (self._theirs or calls_node(self._project)):
            return _BORROWED
        if self._theirs and entry == self._project.files[self._lock]:
            return _BORROWED
        key, red = (
            _digest(self._lock, self._project.read(files, [self._lock])[self._lock])
            for files in (setup.checkout.files, self._project.files)
        )
        return _BORROWED if key in self._failed or (self._theirs and key == red) else key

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


def _move(source: Path, target: Path) -> None:
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _digest(path: str, text: str) -> str:
    """npm's lock repeats the project's own version, whose bumps need no new install."""
    packages = parse_object(text).get("packages") if path.endswith(".json") else None
    if isinstance(packages, dict):
        text = repr([item for item in packages.items() if "node_modules/" in item[0]])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
