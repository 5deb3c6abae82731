"""A CMake build folder that the user configured once is configured again in each checkout."""

import os
import re
import shlex
from pathlib import Path

from redproof.loop.project import Project, relocate
from redproof.loop.run_setup import RunSetup
from redproof.loop.toolchain import Toolchain
from redproof.shell.steps import commands

_CACHE = "CMakeCache.txt"
_ENTRY = re.compile(r"^([\w.-]+):([A-Z]+)=(.*)$", re.MULTILINE)
_NOT_CONFIGURING = {"--build", "--install", "-E", "-P"}
_BUILDS = re.compile(r"--build\b|\b(g?make|ninja)\b")


class CMake(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._folder = _folder_in_use(project)
        text = os.fsdecode((self._folder / _CACHE).read_bytes()) if self._folder else ""
        self._entries = {name: (kind, value) for name, kind, value in _ENTRY.findall(text)}

    def configure(self, setup: RunSetup) -> None:
        if not self._folder:
            return
        lines = [
            f'set({name} [==[{relocate(value, setup.moves)}]==] CACHE {kind} "")\n'
            for name, (written, value) in self._entries.items()
            if written not in ("INTERNAL", "STATIC")
            for kind in [written.replace("UNINITIALIZED", "STRING")]
        ]
        (self._home / "options.cmake").write_bytes(os.fsencode("".join(lines)))
        setup.env["REDPROOF_CMAKE_OPTIONS"] = str(self._home / "options.cmake")

    def finish(self, setup: RunSetup) -> None:
        root = self._project.root
        source = Path(self._entries.get("CMAKE_HOME_DIRECTORY", ("", ""))[1]).resolve()
        if not self._folder or not source.is_relative_to(root):
            return
        folder = self._folder.relative_to(root)
        if not (setup.root / folder / _CACHE).exists():
            generator = self._entries.get("CMAKE_GENERATOR", ("", "Unix Makefiles"))[1]
            words = [
                "cmake",
                "-S",
                str(source.relative_to(root)),
                "-B",
                str(folder),
                "-G",
                generator,
            ]
            setup.builds.append(f'{shlex.join(words)} -C "$REDPROOF_CMAKE_OPTIONS"')
        if not _BUILDS.search(setup.world.command):
            setup.builds.append(shlex.join(["cmake", "--build", str(folder)]))


def _folder_in_use(project: Project) -> Path | None:
    """The ignored one that the command names or starts in, unless it configures its own."""
    for words in commands(project.shell_lines):
        texts = [word.text for word in words]
        if texts[:1] == ["cmake"] and _NOT_CONFIGURING.isdisjoint(texts):
            return None
    paths = (project.cwd, *project.named_paths().values())
    folders = (folder for path in paths for folder in (path, *path.parents))
    return next((f for f in folders if project.is_ignored(f) and os.path.isfile(f / _CACHE)), None)  # noqa: PTH113
