"""The installed packages as a graph, and what the project asks of each."""

import os
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cached_property, lru_cache
from typing import TypeVar

from redproof.diagnose.causes.dependency.locks import Locks
from redproof.diagnose.experiments import Experiments
from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.packages import (
    Formats,
    Requirement,
    Versions,
    any_copy,
    every_format,
    formats_of,
    modules_in,
)
from redproof.loop.packages import Package, Packages
from redproof.model.diagnosis import Evidence

_IMPORT_LINE = r"^[[:space:]]*(import|from|use|pub use) |(require|import)\(|^} from "
_MAX_LINE = 300
_Key = TypeVar("_Key")


class Inventory:
    def __init__(self, experiments: Experiments, tree: str) -> None:
        self._workspace, self._tree = experiments.workspace, tree
        self.locks = Locks(experiments, tree)
        every = self._workspace.packages().values()
        self.installed: dict[str, Package] = {n: p for e in every for n, p in e.installed.items()}
        self._published: dict[str, list[str]] = {}
        self._resolved: dict[object, Versions] = {}

    @staticmethod
    def of(inquiry: Inquiry) -> "Inventory":
        return _inventory(inquiry.experiments, inquiry.red.tree)

    def index(self, name: str) -> Packages:
        return self._workspace.packages()[formats_of(name)]

    def published(self, name: str) -> list[str]:
        """Raises Unreachable."""
        if name not in self._published:
            self._published[name] = self.index(name).published(name)
        return self._published[name]

    def resolve(self, wanted: Mapping[str, str], before: datetime | None) -> Versions:
        """Packages of one ecosystem. Raises Unreachable."""
        key = frozenset(wanted.items()), before
        if key not in self._resolved:
            self._resolved[key] = self.index(next(iter(wanted))).resolve(wanted, before)
        return self._resolved[key]

    @cached_property
    def declared(self) -> list[Requirement]:
        every = (each for formats in every_format() for each in formats.declared(self.locks.files))
        return [each for each in every if each.name not in self.locks.own]

    def is_foreign(self, name: str) -> bool:
        """An old release of the project itself would cure a change to its code."""
        return self.installed[name].is_from_index and any_copy(name) not in self.locks.own

    def floats(self, name: str) -> bool:
        """Whether a new release comes in with no commit."""
        return self.is_foreign(name) and not self.locks.pins(name)

    def copies(self, name: str) -> list[str]:
        return self._copies.get(name, [])

    def providing(self, formats: Formats, module: str) -> list[str]:
        return self._providers.get((formats, module), [])

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """These and all that they bring in, nearest first."""
        found = list(dict.fromkeys(names))
        for name in found:
            found += [each for each in self._needs[name] if each not in found]
        return found

    def users(self, name: str) -> list[str]:
        """The packages that bring it in, nearest first."""
        found = [name]
        for each in found:
            found += [user for user in self._users.get(each, ()) if user not in found]
        return found[1:]

    def range_of(self, name: str) -> str:
        """What the project itself asks for."""
        formats, version = formats_of(name), self.installed[name].version
        if self.locks.pins(name):
            return formats.exactly + version
        asked = (each.versions for each in self.declared if each.name == any_copy(name))
        return next((each for each in asked if each and formats.allows(each, version)), "")

    def admits(self, name: str, version: str, moving: Collection[str] = ()) -> bool:
        """Whether the project and the packages that use it, but those `moving`, would take it."""
        users = (user for user in self._users.get(name, ()) if user not in moving)
        ranges = [self.range_of(name), *(self.installed[u].needs[any_copy(name)] for u in users)]
        return all(formats_of(name).allows(each, version) for each in ranges)

    @cached_property
    def imports(self) -> dict[str, list[Evidence]]:
        """For each installed package that the project imports, the lines that do so."""
        tree, found = self._tree, dict[str, list[Evidence]]()
        if not self.installed:
            return found
        listing = self._workspace.git.attempt("grep", "-nIzE", _IMPORT_LINE, tree).stdout
        for entry in (each for each in listing.split(b"\n") if each.count(b"\0") == 2):
            place, number, data = entry.split(b"\0")
            path = os.fsdecode(place).removeprefix(f"{tree}:")
            line = data[:_MAX_LINE].decode(errors="replace").rstrip("\r")
            for formats in (each for each in every_format() if each.sources.search(path)):
                for module in modules_in(formats.imported, line):
                    for name in self.providing(formats, module)[:1]:
                        found.setdefault(name, []).append(
                            Evidence(path, int(number), int(number), line)
                        )
        return found

    @cached_property
    def _copies(self) -> dict[str, list[str]]:
        return _grouped((any_copy(name), name) for name in self.installed)

    @cached_property
    def _providers(self) -> dict[tuple[Formats, str], list[str]]:
        foreign = filter(self.is_foreign, self.installed)
        return _grouped(((formats_of(n), m), n) for n in foreign for m in self.installed[n].modules)

    @cached_property
    def _needs(self) -> dict[str, list[str]]:
        """Of several copies, a package is taken to use the nearest that it allows."""
        return {
            name: [copy for need in package.needs.items() for copy in self._meeting(*need)[:1]]
            for name, package in self.installed.items()
        }

    def _meeting(self, name: str, versions: str) -> list[str]:
        copies, formats = self.copies(name), formats_of(name)
        if len(copies) < 2:
            return copies
        return [each for each in copies if formats.allows(versions, self.installed[each].version)]

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        return _grouped((need, name) for name, needs in self._needs.items() for need in needs)


@lru_cache(maxsize=1)
def _inventory(experiments: Experiments, tree: str) -> Inventory:
    """Several families ask for it, and a monorepo's takes a while."""
    return Inventory(experiments, tree)


def _grouped(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    found: dict[_Key, list[str]] = {}
    for key, name in pairs:
        found.setdefault(key, []).append(name)
    return found
