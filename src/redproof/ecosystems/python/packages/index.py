"""The Python packages that the red loop has, and what the user's index says of them."""

import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from redproof.ecosystems.packages import Versions, versions_in
from redproof.ecosystems.python.packages import installers, pins
from redproof.loop.checkout import Checkout
from redproof.loop.packages import NO_CONNECTION, Package, Unreachable, as_far_as_possible, reached
from redproof.loop.project import Interpreter, Project
from redproof.loop.registry import consult
from redproof.loop.scratch import cache_folder
from redproof.loop.world import Run

_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_FAR_AHEAD = "9000-01-01T00:00:00Z"
_INSTALLS = {
    "uv": "uv sync",
    "poetry": "poetry lock && poetry install",
    "pdm": "pdm install",
    "pipenv": "pipenv install --dev",
}


class PythonPackages:
    def __init__(self, project: Project, run: Run, checkout: Checkout) -> None:
        self._project = project
        self._python = project.interpreter = pins.interpreter_in(run.folder)

    @cached_property
    def installed(self) -> Mapping[str, Package]:
        python = self._python
        return {name: _package(name, python) for name in python.packages} if python else {}

    @property
    def manager(self) -> str:
        if used := re.search(rf"\b({'|'.join(_INSTALLS)}) +run\b", self._project.command):
            return used[1]
        return _LOCKS.get(Path(self._project.nearest(*_LOCKS) or "").name, "pip")

    def published(self, name: str) -> list[str]:
        if not pins.NAME.fullmatch(name):
            return []
        # Only at this verbosity does pip admit that one of its indexes gave no answer.
        question = ["index", "versions", name, "-vv", "--retries=1"]
        question += installers.uv_index_for_pip(self._project, name)
        pip = installers.pip_for(self._python) or [installers.uv(), "tool", "run", "pip"]
        _, variables = installers.index_for(self._project)
        answer = reached(consult([*pip, *question], self._project, None, variables))
        if any(map(NO_CONNECTION.match, answer.out.splitlines())):
            raise Unreachable
        listed = re.search(r"^Available versions: (.*)", answer.out, re.MULTILINE)
        releases = []
        for text in listed[1].split(", ") if listed else []:
            try:
                releases.append((Version(text), text.strip()))
            except InvalidVersion:
                continue
        return [text for version, text in sorted(releases) if not version.is_prerelease]

    def resolve(self, wanted: Mapping[str, str], before: datetime | None) -> Versions:
        if self._python is None:
            return {}
        options, variables = installers.index_for(self._project)
        command = [installers.uv(), "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
        command += ["--python", self._python.executable, *options]
        if before:
            command.append(f"--exclude-newer={before.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}")

        def attempt(ranges: Mapping[str, str], *more: str) -> Versions | str:
            with tempfile.NamedTemporaryFile("w", suffix=".in") as file:
                file.writelines(f"{name}{versions}\n" for name, versions in ranges.items())
                file.flush()
                answer = reached(
                    consult([*command, *more, file.name], self._project, None, variables)
                )
            if before and not more and "Failed to build" in answer.err:
                # That day's setuptools may not run on this Python.
                return attempt(ranges, f"--exclude-newer-package=setuptools={_FAR_AHEAD}")
            return versions_in(answer.out) if answer.ok else answer.err

        return as_far_as_possible(wanted, attempt)

    def install_line(self, requirements: Sequence[str]) -> str | None:
        project, python = self._project, self._python
        if self.manager in _INSTALLS or python is None:
            return _INSTALLS.get(self.manager)
        program = Path(python.executable)
        if program.is_relative_to(cache_folder()):  # a replayed job's, which must stay empty
            program = Path("python")
        if program.is_relative_to(project.cwd):
            program = program.relative_to(project.cwd)
        if "pip" in python.packages:
            return shlex.join([str(program), "-m", "pip", "install", *requirements])
        return shlex.join(["uv", "pip", "install", "--python", str(program), *requirements])


def _package(name: str, python: Interpreter) -> Package:
    folder = Path(python.metadata[name])
    if not folder.is_dir():  # it lay in a checkout that has moved on, as under tox
        return Package(python.packages[name], modules=(name.replace("-", "_"),))
    distribution = PathDistribution(folder)
    listed = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
    tops = re.findall(r"^(\w+)(?:/|\.(?:py|[\w.-]*so),|$)", listed, re.MULTILINE)
    modules = tuple(top for top in dict.fromkeys(tops) if top != "__pycache__")
    needs = pins.requirements_of(distribution, python.version)
    return Package(
        python.packages[name],
        {canonicalize_name(need.name): str(need.specifier) for need in needs},
        modules,
        folder.stat().st_ctime,
        was_loaded=not python.imported.isdisjoint(modules),
        is_from_index=not re.search(
            r'"(dir|vcs)_info"', distribution.read_text("direct_url.json") or ""
        ),
    )
