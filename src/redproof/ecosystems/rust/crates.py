"""The crates in Cargo.lock, their releases, and other versions of them for one run."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import tomlkit

from redproof.ecosystems.packages import Versions, any_copy, bare, versions_in
from redproof.ecosystems.rust.formats import PREFIX
from redproof.loop.checkout import Checkout
from redproof.loop.packages import locked_for
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.run_setup import RunSetup
from redproof.loop.world import Run
from redproof.text import decode

_RELEASE = re.compile(r'"vers": *"(\d+\.\d+\.\d+)(\+[^"]*)?".*?"yanked": *false')


class Crates:
    manager = "cargo"

    def __init__(self, project: Project, run: Run, checkout: Checkout) -> None:
        self._project = project
        self.installed = locked_for(project, "Cargo.lock", "cargo|target/")

    def published(self, name: str) -> list[str]:
        """Cargo has no command for this, but keeps a crate's index file once it has moved it."""
        files = (file for folder in self._indexes() for file in _index_files(folder, bare(name)))
        text = "\n".join(file.read_text(errors="replace") for file in files)
        releases = set(_RELEASE.findall(text))
        ordered = sorted(releases, key=lambda each: [int(part) for part in each[0].split(".")])
        return ["".join(each) for each in ordered]

    def _indexes(self) -> Iterator[Path]:
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        yield from home.glob("registry/index/*/.cache")
        cwd = self._project.cwd
        for folder in (*(each / ".cargo" for each in (cwd, *cwd.parents)), home):
            with suppress(OSError, ValueError):
                sources = tomllib.loads(decode((folder / "config.toml").read_bytes()))
                for source in sources.get("source", {}).values():
                    if "local-registry" in source:
                        yield folder.parent / source["local-registry"] / "index"

    def resolve(self, wanted: Mapping[str, str], before: datetime | None) -> Versions:
        return {}  # Cargo.lock gives the same versions on any day

    def install_line(self, requirements: Sequence[str]) -> str | None:
        return None


def _index_files(index: Path, name: str) -> list[Path]:
    name = name.lower()
    short = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name))
    file = index / (short or f"{name[:2]}/{name[2:4]}") / name
    return [file] if file.is_file() else []


def pin(setup: RunSetup) -> None:
    pins = {name: to for name, to in setup.world.packages if name.startswith(PREFIX) and to}
    if not (pins and (path := setup.project.nearest("Cargo.lock"))):
        return
    today = locked_for(setup.project, "Cargo.lock", "")
    for name, version in pins.items():
        lock = setup.root / path
        held = versions_in(decode(lock.read_bytes()) if lock.is_file() else "").get(any_copy(name))
        if not held or (version in held and len(held) == 1):
            continue
        current = today[name].version if name in today and today[name].version in held else held[0]
        line = shlex.join(["cargo", "update", f"-p{bare(name)}@{current}", f"--precise={version}"])
        if setup.execute("setup", line, folder_of(path)).exit_code != 0:
            _require_exactly(setup, bare(name), version)
            setup.require("setup", line, folder_of(path))


def _require_exactly(setup: RunSetup, name: str, version: str) -> None:
    """The commit that moved the lock may have raised the manifests' range too."""
    for path in manifests(setup.checkout.files, "Cargo.toml"):
        with suppress(ValueError):
            document = tomlkit.parse(decode((setup.root / path).read_bytes()))
            rows = [table for table in _tables(document) if name in table]
            for table in rows:
                if isinstance(table[name], str):
                    table[name] = f"={version}"
                elif "version" in table[name]:
                    table[name]["version"] = f"={version}"
            if rows:
                (setup.root / path).write_bytes(document.as_string().encode())


def _tables(outer: Mapping[str, Any]) -> Iterator[MutableMapping[str, Any]]:
    """Those of dependencies, at any depth: a target and a workspace have their own."""
    for key, value in outer.items():
        if isinstance(value, MutableMapping):
            yield from [value] if key.endswith("dependencies") else _tables(value)
