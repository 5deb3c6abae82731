"""The environment for `uv run`: the user's while it agrees with the lock file, else our own."""

import hashlib
import re
import shlex
import tomllib
from pathlib import Path
from typing import Any

from redproof.ecosystems.python.packages.venv import distributions, is_venv
from redproof.loop.project import Project, folder_of
from redproof.loop.run_setup import PreparationFailed, RunSetup
from redproof.loop.scratch import copy_tree, remove

_RUN = re.compile(r"\buv['\"]? +(?:-\S+ +)*run\b([^;&|\n]*)")
_SELECTORS = re.compile(
    r"(?<!\S)(?:--(?:extra|group|only-group|no-group|package|python)[ =][\w.@+/-]+"
    r"|--(?:all-extras|all-groups|all-packages|no-dev|no-default-groups|frozen|offline)(?!\S))"
)


class Uv:
    def __init__(self, project: Project, home: Path) -> None:
        self._project = project
        self._home = home
        self._lock = project.nearest("uv.lock")
        self._folder = folder_of(self._lock or project.nearest("pyproject.toml") or "")
        self._failed: set[Path] = set()

    def choose(self, setup: RunSetup) -> tuple[Path, Path] | None:
        """Where uv will look for its environment in the user's tree, and the one to lay there."""
        run = _RUN.search(setup.world.command)
        if not (run or self._lock) or not self._project.nearest("pyproject.toml"):
            return None
        usual = self._project.root / self._folder / setup.env.get("UV_PROJECT_ENVIRONMENT", ".venv")
        source = usual if is_venv(usual) else None
        if (
            run
            and self._project.settings.setup is None
            and not self._can_borrow(setup, run, source)
        ):
            source = self._install(setup, _SELECTORS.findall(run[1]), source)
        if source is None:
            return None
        setup.env["UV_NO_SYNC"] = "1"
        return usual, source

    def _can_borrow(self, setup: RunSetup, run: re.Match[str], venv: Path | None) -> bool:
        if re.search(r"--no-(sync|project)\b", run[1]) or setup.env.get("UV_NO_SYNC"):
            return True
        if venv is None or not self._lock:
            return venv is not None
        try:
            lock = tomllib.loads((setup.root / self._lock).read_text(errors="replace"))
        except (OSError, tomllib.TOMLDecodeError):
            return True
        installed = {name: version for name, version, _ in distributions(venv)}
        if agrees(lock, installed):
            return True
        key, same = setup.checkout.files[self._lock].oid, agrees(in_production(lock), installed)
        return setup.tries_todays_packages(key, same_in_production=same)

    def _install(self, setup: RunSetup, selectors: list[str], fallback: Path | None) -> Path | None:
        inputs = [setup.checkout.files.get(self._lock or ""), *selectors]
        if not self._lock:
            inputs.append(setup.checkout.files.get(f"{self._folder}/pyproject.toml".lstrip("/")))
        venv = self._home / f"uv-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
        generated = venv / "generated"  # by the project's build, such as _version.py
        if venv in self._failed:
            return fallback
        if not generated.exists():
            line = " ".join(["uv sync", *selectors])
            self._project.note(f"setup (inferred): {line}, into a private environment")
            before = setup.checkout.leftovers()
            try:
                target = f"UV_PROJECT_ENVIRONMENT={shlex.quote(str(venv))}"
                setup.require("setup", f"{target} {line}", self._project.subfolder)
            except PreparationFailed:
                remove(venv)
                if fallback is None:
                    raise
                self._failed.add(venv)
                self._project.note("uv could not install from one uv.lock; borrowed yours instead")
                return fallback
            generated.mkdir()
            for name in setup.checkout.leftovers() - before - setup.checkout.files.keys():
                (generated / name).parent.mkdir(parents=True, exist_ok=True)
                copy_tree(setup.root / name, generated / name, setup.root, generated)
        copy_tree(generated, setup.root, generated, setup.root)
        return venv


def in_production(lock: dict[str, Any]) -> dict[str, Any]:
    """The lock file without what only its groups for development need."""
    every = lock.get("package", [])
    kept = [{**each, "dev-dependencies": {}} for each in every if _is_local(each)]
    names = {each.get("name") for each in kept}
    for package in kept:
        groups = (
            package.get("dependencies", []),
            *package.get("optional-dependencies", {}).values(),
        )
        new = {need.get("name") for group in groups for need in group} - names
        kept += (each for each in every if each.get("name") in new)
        names |= new
    return {"package": kept}


def _is_local(package: dict[str, Any]) -> bool:
    return bool(package.get("source", {}).keys() & {"editable", "virtual", "directory"})


def agrees(lock: dict[str, Any], installed: dict[str, str]) -> bool:
    """Whether nothing is installed at another version, and no plain requirement is missing."""
    locked: dict[str, set[str]] = {}
    required = set()
    for package in lock.get("package", []):
        if _is_local(package):
            needs = package.get("dependencies", []) + package.get("dev-dependencies", {}).get(
                "dev", []
            )
            required |= {need.get("name") for need in needs if "marker" not in need}
        else:
            locked.setdefault(package.get("name"), set()).add(package.get("version"))
    return all(
        installed[name] in versions if name in installed else name not in required
        for name, versions in locked.items()
    )
