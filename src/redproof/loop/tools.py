"""The versions of each interpreter and compiler on this machine. None is ever downloaded."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redproof.ecosystems.tools import USED, Install, Tool, tools, version_of
from redproof.loop.project import Project
from redproof.loop.registry import setting
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import cache_folder, remove
from redproof.loop.toolchain import Toolchain

# Where those who manage every language keep them: a variable, its default and a glob.
_HOMES = (
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/{}/*/bin"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/{}/*/bin"),
    ("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache", "{}/*/*/bin"),
)
_NO_DOWNLOADS = {"MISE_AUTO_INSTALL": "false", "RUSTUP_AUTO_INSTALL": "0"}


class Installs:
    def __init__(self, project: Project) -> None:
        self._project = project

    def running(self, tool: Tool) -> Install | None:
        """The version that the red loop gets. Known once that has run."""
        return self.called(tool, tool.program_of(self._project))

    def called(self, tool: Tool, program: str | None) -> Install | None:
        found = program and shutil.which(program, path=self._project.environ.get("PATH"))
        return self._asked(tool, found, _NO_DOWNLOADS) if found else None

    def every(self, tool: Tool) -> list[Install]:
        """One of each version that can be run, oldest first."""
        # Asked in the user's folder, Go would hand over to the version that the project names.
        variables = _NO_DOWNLOADS | {name: to or "" for name, to in tool.variables.items()}
        programs = dict.fromkeys(os.path.realpath(path) for path in self._programs(tool))
        found = filter(None, (self._asked(tool, program, variables) for program in programs))
        return sorted({i.version: i for i in found if i.version >= tool.oldest}.values())

    def _programs(self, tool: Tool) -> Iterator[Path]:
        environ, names = self._project.environ, (tool.name, tool.title, *tool.aliases)
        # A shim answers for whichever version its manager has chosen.
        on_path = [Path(each) for each in os.get_exec_path(environ) if each.startswith("/")]
        for folder in (folder for folder in on_path if folder.name != "shims"):
            for name in filter(None, (tool.programs[0], tool.versioned)):
                yield from folder.glob(name)
        shared = [(v, home, glob.format(name)) for v, home, glob in _HOMES for name in names]
        for variable, default, glob in (*shared, *tool.homes):
            home = Path(environ.get(variable) or default).expanduser()
            yield from sorted(home.glob(f"{glob}/{tool.programs[0]}"))

    def _asked(self, tool: Tool, program: str, variables: dict[str, str]) -> Install | None:
        said = re.fullmatch(
            tool.answer, setting([program, tool.question], self._project, variables)
        )
        return Install(version_of(said[1]), program) if said else None


def folder_of_links(tool: Tool, install: Install) -> Path:
    """To its programs alone."""
    digest = hashlib.sha256(os.fsencode(install.program)).hexdigest()[:12]
    folder, first = cache_folder("tools", digest), Path(install.program)
    for name in tool.programs:
        program = first if name == tool.programs[0] else first.with_name(name)
        with suppress(FileExistsError):
            if program.exists():
                (folder / name).symlink_to(program)
    return folder


class ChosenTools(Toolchain):
    """Puts the world's programs first on PATH, each behind a script that notes its use.

    Their whole folder could also hold other languages' programs.
    """

    def provide(self, setup: RunSetup) -> None:
        chosen, folder = dict(setup.world.tools), self._home / "tools"
        remove(folder)
        for tool in (tool for tool in tools() if tool.name in chosen and tool.is_on_path):
            first = Path(chosen[tool.name])
            folder.mkdir(exist_ok=True)
            setup.show_original(first.parent.parent)
            for name in tool.programs:
                program = first if name == tool.programs[0] else first.with_name(name)
                if program.exists():
                    used, run = shlex.quote(str(setup.folder / USED)), shlex.quote(str(program))
                    (folder / name).write_text(f'#!/bin/sh\n: >{used}\nexec {run} "$@"\n')
                    (folder / name).chmod(0o755)
            for name, value in tool.variables.items():
                setup.env.pop(name, None)
                setup.env |= {name: value} if value else {}
            setup.prepend_path(folder)
