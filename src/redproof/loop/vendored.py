"""What Composer and Bundler install inside the tree is copied, once for each checkout.

A link will not do: Composer's autoloader finds the project's classes from its own real path.
"""

import os
from pathlib import Path, PurePosixPath

from redproof.ecosystems.base import Vendoring
from redproof.ecosystems.table import ECOSYSTEMS
from redproof.loop.project import Project, manifests, relocate
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import copy_tree
from redproof.loop.toolchain import Toolchain


def vendored_paths(project: Project) -> dict[str, tuple[str, Vendoring]]:
    """Those that the user has, each with its manifest."""
    return {
        path: (manifest, each)
        for each in filter(None, (ecosystem.vendored for ecosystem in ECOSYSTEMS.values()))
        for manifest in manifests(project.manifests, each.manifest)
        for path in (str(PurePosixPath(manifest).parent / name) for name in each.paths)
        if project.is_ignored(project.root / path) and (project.root / path).exists()
    }


class Vendored(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._theirs = {
            path: (manifest, vendoring)
            for path, (manifest, vendoring) in vendored_paths(project).items()
            if vendoring.program not in (project.settings.setup or "")
        }
        self._kept: list[str] = []

    def tidy(self) -> list[str]:
        return self._kept

    def provide(self, setup: RunSetup) -> None:
        for path, (manifest, vendoring) in self._theirs.items():
            source, target = (self._project.root / path).resolve(), setup.root / path
            if manifest in setup.checkout.files and not target.exists():
                self._project.note(f"borrowed, as a copy: {path}")
                target.parent.mkdir(parents=True, exist_ok=True)
                copy_tree(source, target, self._project.root, setup.root)
                if vendoring.settings:
                    _relocate_settings((setup.root / manifest).parent / vendoring.settings, setup)
                if target.is_dir():
                    self._kept.append(path)


def _relocate_settings(config: Path, setup: RunSetup) -> None:
    """With an absolute BUNDLE_PATH, `bundle install` would write to the user's tree."""
    if config.is_file():
        text = relocate(os.fsdecode(config.read_bytes()), setup.moves)
        config.unlink()  # it may be a link
        config.write_bytes(os.fsencode(text))
