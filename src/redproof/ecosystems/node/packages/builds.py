"""Which packages of a Node project must be built before its loop can run."""

import graphlib
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from redproof.ecosystems.node.package_json import parse_object, table
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.run_setup import RunSetup

_OUTPUT_FOLDERS = ("dist", "build", "lib", "out")
_BUILDS_EVERYTHING = re.compile(r"\b(npm run|pnpm|yarn)( -r| --recursive)?( run)? build(?![\w:-])")


class NodeBuilds:
    def __init__(self, project: Project, manager: str) -> None:
        self._project = project
        self._manager = manager
        self._mentions: dict[tuple[str, str], bool] = {}

    def lines(self, setup: RunSetup) -> list[str]:
        """A package is built if its output is untracked and something uses that output."""
        files = setup.checkout.files
        if not self._project.subfolder and _BUILDS_EVERYTHING.search(setup.world.command):
            return []
        texts = self._project.read(files, manifests(files, "package.json"))
        packages = {folder_of(path): parse_object(text) for path, text in texts.items()}
        folders = {str(package.get("name")): folder for folder, package in packages.items()}
        needs = {
            folder: {folders[name] for name in _dependencies(package) if name in folders}
            for folder, package in packages.items()
        }
        lines = []
        for folder in _in_order(needs):
            package = packages[folder]
            if "build" not in table(package, "scripts"):
                continue
            imported = any(folder in needed for needed in needs.values())
            outputs = [
                name
                for name in dict.fromkeys([*_entry_folders(package), *_OUTPUT_FOLDERS])
                if not (setup.root / folder / name).exists()
                and self._is_used(folder, name, package, imported)
            ]
            if outputs:
                line = f"{self._manager} run build"
                line = f"cd {shlex.quote(folder)} && {line}" if folder else line
                # If the user has never built it, their loop may well do without.
                built = any((self._project.root / folder / name).exists() for name in outputs)
                lines.append(line if built else f"{line} || true")
        return lines

    def _is_used(self, folder: str, output: str, package: dict[str, Any], imported: bool) -> bool:
        is_entry = output in _entry_folders(package)
        if is_entry and imported:
            return True
        if not (is_entry or (self._project.root / folder / output).exists()):
            return False
        scripts = [text for name, text in table(package, "scripts").items() if "test" in name]
        if re.search(rf"\b{re.escape(output)}\b", f"{self._project.command} {scripts}"):
            return True
        targets = [rf"[^\"']*\./([^\"']*/)?{re.escape(output)}[/\"']"]
        if is_entry:  # tests may import the package by its folder or by its own name
            targets += [r"(\.\./)*\.\./?[\"']", rf"{re.escape(str(package.get('name')))}[/\"']"]
        return self._is_imported(folder, rf"(require|import|from)[ (]*[\"']({'|'.join(targets)})")

    def _is_imported(self, folder: str, pattern: str) -> bool:
        if (folder, pattern) not in self._mentions:
            search = ("grep", "-lIE", "-z", pattern.replace("\\-", "-"), self._project.tree)
            found = self._project.git.attempt(*search).stdout.split(b"\0")
            self._mentions[folder, pattern] = any(re.search(rb"\.[cm]?[jt]sx?$", f) for f in found)
        return self._mentions[folder, pattern]


def _dependencies(package: dict[str, Any]) -> list[str]:
    kinds = ("dependencies", "devDependencies", "peerDependencies")
    return [name for kind in kinds for name in table(package, kind)]


def _entry_folders(package: dict[str, Any]) -> list[str]:
    entries = _strings([package.get(key) for key in ("main", "module", "exports", "bin", "types")])
    return [posixpath.normpath(entry).split("/")[0] for entry in entries if entry]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _in_order(needs: dict[str, set[str]]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError:
        return sorted(needs, key=lambda folder: len(needs[folder]))
