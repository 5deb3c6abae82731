"""Which packages of a Node project must be built before its loop can run."""

import graphlib
import hashlib
import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from redproof.ecosystems.node.package_json import parse_object, table
from redproof.git.trees import changed_entries
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import copy_tree, remove
from redproof.shell.pieces import pieces

_OUTPUT_FOLDERS = ("dist", "build", "lib", "out")
_NOT_FOUND = re.compile(r"(?i)cannot find|not found|failed to (resolve|load)|not resolve|ENOENT")
_MAX_SHELVES = 4  # for each package
_NOT_CODE = ("package.json", ".md")
_EVERY_PACKAGE = re.compile(r"--workspaces\b|(?<!\S)(-ws|-r|--recursive|foreach)(?!\S)|\.\.\.")
_BUILDS_EVERYTHING = re.compile(r"\b(npm run|pnpm|yarn)( -r| --recursive)?( run)? build(?![\w:-])")


class NodeBuilds:
    """Each output is kept with what it was built from, and is built again only if that differs."""

    def __init__(self, project: Project, manager: str, shelves: Path) -> None:
        self._project, self._manager, self._shelves = project, manager, shelves
        self._mentions: dict[tuple[str, str], bool] = {}
        self._uses: dict[str, set[str]] | None = None
        self._building: dict[str, Path] = {}  # each package, with the shelf for its output
        self._before: set[str] = set()
        self._passed_over: dict[str, str] = {}  # each package's folder, by its name
        self._missed: set[str] = set()

    def plan(self, setup: RunSetup) -> None:
        """A package is built if its output is untracked and the loop can come to use that."""
        self._building, self._passed_over = {}, {}
        if not self._project.subfolder and _BUILDS_EVERYTHING.search(setup.world.command):
            return
        paths = manifests(setup.checkout.manifests, "package.json")
        texts = self._project.read(setup.checkout.files, paths)
        packages = {folder_of(path): parse_object(text) for path, text in texts.items()}
        folders = {str(package.get("name")): folder for folder, package in packages.items()}
        needs = {
            folder: {folders[name] for name in _dependencies(package) if name in folders}
            for folder, package in packages.items()
        }
        buildable = [
            folder for folder in _in_order(needs) if "build" in table(packages[folder], "scripts")
        ]
        reached = self._in_reach(setup.world.command, folders, needs) if buildable else {}
        self._passed_over = {
            n: f for n, f in folders.items() if f in buildable and not reached.get(f)
        }
        for folder in (folder for folder in buildable if folder in reached):
            package = packages[folder]
            outputs = [
                name
                for name in dict.fromkeys([*_entry_folders(package), *_OUTPUT_FOLDERS])
                if not (setup.root / folder / name).exists()
                and self._is_used(folder, name, package, reached[folder])
            ]
            if outputs:
                self._build(setup, folder, outputs, needs)
        self._before = setup.checkout.leftovers() if self._building else set()

    def shelve(self, setup: RunSetup) -> None:
        made = setup.checkout.leftovers() - self._before if self._building else set()
        owners = {path: _owner(path, self._building) for path in made}
        if None in owners.values() or not made.isdisjoint(setup.checkout.files):
            return  # a build did more than write its package's output
        for folder, shelf in self._building.items():
            shelf.mkdir(parents=True, exist_ok=True)
            for path in (path for path, owner in owners.items() if owner == folder):
                (shelf / path).parent.mkdir(parents=True, exist_ok=True)
                copy_tree(setup.root / path, shelf / path, setup.root, setup.root)
            for old in sorted(shelf.parent.iterdir(), key=os.path.getmtime)[:-_MAX_SHELVES]:
                remove(old)

    def were_missed(self, output: str) -> bool:
        """Whether a failed run looked for a package that was not built. From now on it is."""
        said = "\n".join(line for line in output.splitlines() if _NOT_FOUND.search(line))
        missed = {
            folder
            for name, folder in self._passed_over.items()
            if re.search(
                rf"""(["']|modules/){re.escape(name)}["'/]|\b{re.escape(folder or name)}/""", said
            )
        }
        is_new = not missed <= self._missed
        self._missed |= missed
        return is_new

    def _build(
        self, setup: RunSetup, folder: str, outputs: list[str], needs: dict[str, set[str]]
    ) -> None:
        world, used = (
            setup.world,
            {"", *_closure({folder}, needs), *_closure({folder}, self._uses or {})},
        )
        changes = [
            change
            for change in changed_entries(self._project.git, self._project.tree, world.tree)
            if not folder or (_owner(change.new_path, needs) or "") in used
        ]
        inputs = changes, replace(world, tree="", commit="", command=""), setup.stand_in
        shelf = self._shelves / _digest(folder) / _digest(inputs)
        if shelf.exists():
            shelf.touch()
            copy_tree(shelf, setup.root, shelf, setup.root)
            return
        line = f"{self._manager} run build"
        line = f"cd {shlex.quote(folder)} && {line}" if folder else line
        # If the user has never built it, their loop may well do without.
        built = any((self._project.root / folder / name).exists() for name in outputs)
        setup.builds.append(line if built else f"{line} || true")
        self._building[folder] = shelf

    def _in_reach(
        self, command: str, folders: dict[str, str], needs: dict[str, set[str]]
    ) -> dict[str, bool]:
        """The packages that the command is aimed at or can import, with whether it can that."""
        if self._uses is None:
            self._uses = self._named_by_code(folders)
        aims = _aims(self._project, command, folders)
        first = {used for aim in aims for used in self._uses.get(aim, ())}
        every = {folder: needs[folder] | self._uses.get(folder, set()) for folder in needs}
        imported = _closure(first | self._missed, every)
        imported |= set() if aims else set().union(*needs.values())
        return {folder: folder in imported for folder in imported | (aims or needs.keys())}

    def _named_by_code(self, folders: dict[str, str]) -> dict[str, set[str]]:
        """For each package, the others that its files name, or reach into by a path."""
        ends = [(quote, end) for quote in "'\"" for end in (quote, "/")]
        words = {f"{q}{name}{end}": folder for name, folder in folders.items() for q, end in ends}
        inner = filter(None, folders.values())
        words |= {f"/{posixpath.basename(f)}{end}": f for f in inner for end in "'\"/"}
        uses: dict[str, set[str]] = {folder: set() for folder in folders.values()}
        options = [option for word in words for option in ("-e", word)]
        found = self._project.git.attempt("grep", "-IFoz", *options, self._project.tree).stdout
        for line in os.fsdecode(found).splitlines() if len(folders) > 1 else ():
            place, _, word = line.partition("\0")
            path = place.partition(":")[2]
            user = _owner(path, uses)
            if user is not None and words.get(word, user) != user and not path.endswith(_NOT_CODE):
                uses[user].add(words[word])
        return uses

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


def _aims(project: Project, command: str, folders: dict[str, str]) -> set[str]:
    """The workspace packages that a command starts in or names. None, if it may run them all."""
    if _EVERY_PACKAGE.search(command):
        return set()
    packages, aims = set(folders.values()), {_owner(f"{project.subfolder}/", folders.values())}
    named = {folders[word] for word in re.split(r"[\s='\"]+", command) if word in folders}
    for word in (word for word in pieces(command) if "/" in word):
        path = posixpath.normpath(posixpath.join(project.subfolder, word))
        if path in project.files or path in packages:
            named.add(_owner(f"{path}/", packages) or "")
    found = {aim for aim in aims if aim} | named
    return set() if "" in found else found


def _owner(path: str, folders: Iterable[str]) -> str | None:
    holding = (folder for folder in folders if not folder or path.startswith(f"{folder}/"))
    return max(holding, key=len, default=None)


def _closure(start: set[str], edges: dict[str, set[str]]) -> set[str]:
    found = list(start)
    for each in found:
        found += edges.get(each, set()).difference(found)
    return set(found)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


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
