"""Exact versions of Python packages, each installed once in the cache and laid over a run."""

import ast
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from redproof.loop.project import Interpreter, Project
from redproof.loop.registry import ask, cached_install
from redproof.loop.run_setup import RunSetup
from redproof.loop.world import World

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_VERSION = re.compile(r"\d[\w.!+-]*")


@dataclass
class Overlay:
    tag: str = ""  # the kind of interpreter that it is for
    hidden: list[str] = field(default_factory=list)  # installed packages that it conceals
    first: list[str] = field(default_factory=list)  # folders searched before site-packages
    last: list[str] = field(default_factory=list)  # what those need and the environment lacks


def pins(world: World) -> dict[str, str | None]:
    return {canonicalize_name(name): to for name, to in world.packages if ":" not in name}


def interpreter_in(folder: Path) -> Interpreter | None:
    """Of the Pythons that a run started: the last that ran the checkout's code, or the last."""
    records = sorted(
        folder.glob("python-*.txt"),
        key=lambda path: (path.with_suffix(".used").exists(), path.stat().st_mtime_ns),
    )
    if not records:
        return None
    listed = records[-1].with_suffix(".imports")
    imported = frozenset(listed.read_text(errors="replace").split() if listed.exists() else ())
    return Interpreter(**ast.literal_eval(records[-1].read_text()), imported=imported)


def install(setup: RunSetup, wanted: dict[str, str | None]) -> Overlay:
    python = setup.project.interpreter
    if python is None:
        raise setup.failure("The loop starts no Python, so no Python package can be pinned.")
    overlay = Overlay(python.tag, hidden=list(wanted))
    pending = [(name, version) for name, version in wanted.items() if version is not None]
    while pending:
        name, version = pending.pop(0)
        if not (_NAME.fullmatch(name) and _VERSION.fullmatch(version)):
            raise setup.failure(f"{name!r} {version!r} is not a package's name and version.")
        folder = install_cached(setup, python, f"{name}=={version}", "--no-deps")
        overlay.first.append(str(folder))
        for need in _requirements(folder, python):
            needed = canonicalize_name(need.name)
            if needed in overlay.hidden:
                continue
            if needed not in python.packages:
                overlay.last.append(
                    str(install_cached(setup, python, f"{need.name}{need.specifier}"))
                )
            elif exact := _other_exact_version(need, python.packages[needed]):
                # The two are released as one, like pydantic and its core.
                overlay.hidden.append(needed)
                pending.append((needed, exact))
    return overlay


def _other_exact_version(need: Requirement, installed: str) -> str | None:
    exact = [s.version for s in need.specifier if s.operator == "==" and "*" not in s.version]
    return exact[0] if exact and exact[0] != installed else None


def published(project: Project, name: str) -> list[str]:
    if not _NAME.fullmatch(name):
        return []
    question = ["index", "versions", name, *_uv_index(project, name)]
    pip = _pip(project.interpreter) or ["uv", "tool", "run", "pip"]
    listed = re.search(r"^Available versions: (.*)", ask([*pip, *question], project), re.MULTILINE)
    releases = []
    for text in listed[1].split(", ") if listed else []:
        try:
            releases.append((Version(text), text.strip()))
        except InvalidVersion:
            continue
    return [text for version, text in sorted(releases) if not version.is_prerelease]


def install_cached(setup: RunSetup, python: Interpreter, requirement: str, *options: str) -> Path:
    def line(target: Path) -> str:
        pip = _pip(python)
        if not pip or (_uses_uv(setup.project) and shutil.which("uv", path=setup.env.get("PATH"))):
            installer = ["uv", "pip", "install", "--python", python.executable]
        else:
            installer = [*pip, "install", "--no-input", "--no-user", "--disable-pip-version-check"]
        return shlex.join([*installer, "--target", str(target), *options, requirement])

    return cached_install(setup, ("python", python.tag), " ".join([requirement, *options]), line)


def _pip(python: Interpreter | None) -> list[str]:
    """pip, acting for that interpreter, from wherever there is one."""
    if python and "pip" in python.packages:
        return [python.executable, "-m", "pip"]
    for host in (python.base_executable if python else None, sys.executable):
        if host and list(Path(host).parent.parent.glob("lib/python3*/*-packages/pip")):
            return [host, "-m", "pip", *(["--python", python.executable] if python else [])]
    return []


def _uses_uv(project: Project) -> bool:
    return bool(project.nearest("uv.lock") or re.search(r"\buv +run\b", project.command))


def _uv_index(project: Project, name: str) -> list[str]:
    """Only pip can list versions, and it does not read uv's settings."""
    if not _uses_uv(project):
        return []
    path = project.nearest("uv.lock") or ""
    lock = project.read(project.files, [path]).get(path, "")
    entry = rf'name = "{re.escape(canonicalize_name(name))}"\s+version = .*\s+'
    if locked := re.search(entry + r'source = \{ registry = "(.+?)"', lock):
        if "://" not in locked[1]:
            return ["--no-index", "--find-links", str((project.root / path).parent / locked[1])]
        if "pypi" in locked[1].partition("://")[2].split(".")[:1]:
            return []  # the default, for which pip may have a mirror
        return ["--index-url", locked[1]]
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return ["--index-url", index] if index else []


def _requirements(folder: Path, python: Interpreter) -> list[Requirement]:
    every = distributions(path=[str(folder)])
    return [need for each in every for need in requirements_of(each, python.version)]


def requirements_of(distribution: Distribution, python_version: str) -> list[Requirement]:
    markers = {
        "extra": "",
        "python_full_version": python_version,
        "python_version": ".".join(python_version.split(".")[:2]),
    }
    found = []
    for text in distribution.requires or []:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            continue
        if requirement.marker is None or requirement.marker.evaluate(markers):
            found.append(requirement)
    return found
