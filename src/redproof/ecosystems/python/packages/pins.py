"""Exact versions of Python packages, each installed once in the cache and laid over a run."""

import ast
import re
import shlex
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from redproof.ecosystems.python.packages import installers
from redproof.loop.project import Interpreter
from redproof.loop.registry import cached_install
from redproof.loop.run_setup import RunSetup
from redproof.loop.world import World

NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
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
        if not (NAME.fullmatch(name) and _VERSION.fullmatch(version)):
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


def install_cached(setup: RunSetup, python: Interpreter, requirement: str, *options: str) -> Path:
    """uv is many times quicker. pip knows more ways to log in, and older Pythons."""
    index, variables = installers.index_for(setup.project)
    ways = [[installers.uv(), "pip", "install", "--python", python.executable, *index]]
    if not installers.uses_uv(setup.project) and (pip := installers.pip_for(python)):
        quietly = ["--no-input", "--no-user", "--disable-pip-version-check", "--retries=1"]
        ways.append([*pip, "install", *quietly])

    def line(target: Path) -> str:
        what = ["--target", str(target), *options, requirement]
        return " || ".join(shlex.join([*way, *what]) for way in ways)

    what = " ".join([requirement, *options])
    return cached_install(setup, ("python", python.tag), what, line, variables)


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
