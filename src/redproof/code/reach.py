"""What a change reaches inside its own module: a private helper reaches all that use it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from redproof.code.changes import Edit
from redproof.code.languages import Language
from redproof.code.outline import SELF, Import, Unit, Use
from redproof.code.project import SourceTree
from redproof.code.resolve import Hit, Resolver

_MAX_DEFINITIONS_USED = 300


class Reach:
    def __init__(self, project: SourceTree, language: Language, files: Sequence[str]) -> None:
        self.project = project
        self.language = language
        self.files = files
        self.resolver = Resolver(project, project.layout(language))
        self.names: set[tuple[str, str]] = set()  # path and top-level name
        self.members: dict[str, list[Unit]] = defaultdict(list)
        self.holders: set[tuple[str, str]] = set()  # the types that have those members
        self.loaded: set[str] = set()  # files in which reached code runs on import
        self.removed: set[tuple[str, str]] = set()
        self.ambient: set[str] = set()
        self.units: dict[Unit, str] = {}
        self.doubts: dict[str, None] = {}

    @property
    def words(self) -> set[str]:
        return {name for _, name in self.names | self.holders} | set(self.members)

    def includes(self, hit: Hit) -> bool:
        if (hit.path, hit.name) in self.names:
            return True
        return (hit.path, hit.name) in self.holders and any(n in self.members for n in hit.rest[:1])

    def spread(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            self.names |= {(edit.path, name) for name in edit.rebound}
            self.removed |= {(edit.path, name) for name in edit.removed}
            for unit in edit.units:
                self._add(edit.path, unit)
            if edit.whole:
                self._load(edit.path)
        size = -1
        while size != (size := len(self.units) + len(self.names) + len(self.holders)):
            for path in self.files:
                self._spread_in(path)

    def _spread_in(self, path: str) -> None:
        words = self.words
        for outline in self.project.outlines(path):
            for found, unit in outline.imports:
                if not words.isdisjoint(found.path):
                    self._rebind(path, found, unit)
            for use, unit in outline.uses:
                if not words.isdisjoint(use.chain) and self._is_reached(path, use, unit):
                    self._add(path, unit)
                    if use.handed_over and not unit.names:
                        name = ".".join(filter(None, use.chain))
                        self.doubts[f"{path}:{use.lines[0]} hands {name} to other code"] = None
            for dynamic, unit in outline.dynamics:
                other_type = dynamic.subject in SELF and (path, unit.parent) not in self.holders
                by_member = dynamic.kind == "attribute" and self.members and not other_type
                if (by_member or dynamic.kind != "attribute") and not unit.test:
                    if dynamic.kind == "module" and not self.may_load(path, dynamic.subject):
                        continue
                    self.doubts[f"{path}:{dynamic.line} looks a name up at run time"] = None

    def may_load(self, importer: str, start: str) -> bool:
        return any(self.resolver.layout.may_load(importer, start, path) for path in self.files)

    def _rebind(self, path: str, found: Import, unit: Unit) -> None:
        for hit in self.resolver.resolve(path, found).hits:
            if self.includes(hit) and found.local not in ("", "*"):
                self.names.add((path, found.local))
            elif (hit.path, hit.name) in self.holders:
                self.holders.add((path, found.local))

    def _is_reached(self, path: str, use: Use, unit: Unit) -> bool:
        found = self.resolver.resolve(path, use.chain)
        if use.inherits and any((hit.path, hit.name) in self.holders for hit in found.hits):
            self.holders |= {(path, name) for name in (*unit.names, unit.parent) if name}
        if any(map(self.includes, found.hits)) or not self.ambient.isdisjoint(use.chain):
            return True
        head = use.chain[0]
        if head in self.members and (self.language.READER.bare_members or unit.implicit):
            in_class_body = any(other.parent == unit.parent for other in self.members[head])
            if self.language.READER.bare_members or in_class_body:
                return True
        # `this.f()` in an exported object, or Go's and Java's fields: match by name.
        if (
            head == "this"
            and not unit.parent
            and any((path, n) in self.names for n in use.chain[1:2])
        ):
            return True
        return any(self.may_mean(use, name) for name in found.members if name in self.members)

    def may_mean(self, use: Use, member: str) -> bool:
        """False for `Vec::new()` when the `new` that changed is another type's static member."""
        head = use.chain[0]
        names_a_type = head[:1].isupper() and not head.isupper() and head not in SELF
        units = self.members[member]
        if names_a_type and use.chain[1:2] == (member,) and all(unit.static for unit in units):
            return any(head == name for _, name in self.holders)
        return True

    def _add(self, path: str, unit: Unit) -> None:
        if unit in self.units or unit.test:
            return
        self.units[unit] = path
        if unit.marked:
            self.doubts[f"{unit.label} in {path} is handed to other code by {unit.marked}"] = None
        if unit.parent:
            self._add_member(path, unit)
        else:
            self.names |= {(path, name) for name in unit.names}
            self.ambient.update(unit.names if unit.ambient else ())
        if unit.eager:
            self._load(path)

    def _add_member(self, path: str, unit: Unit) -> None:
        # Every type has an `__init__`: it is reached through the type, not by its name.
        for name in (name for name in unit.names if not (unit.implicit and name.endswith("__"))):
            self.members[name].append(unit)
        # In Go and Rust the type may be defined in another file.
        hits = self.resolver.resolve(path, (unit.parent,)).hits
        owners = {(hit.path, hit.name) for hit in hits}
        self.holders |= owners
        for file, name in owners if unit.implicit else ():
            self.names.add((file, name))
            for definition in self.project.scope(file).units.get(name, ()):
                if file in self.files:
                    self._add(file, definition)
        if not any(
            name in self.project.scope(f).units and not self._is_imported(f, name)
            for f, name in owners
        ):
            self.doubts[f"{path} extends {unit.parent}, a type from elsewhere"] = None

    def _is_imported(self, path: str, name: str) -> bool:
        return any(
            i.path != (name,) or i.module for i in self.project.scope(path).imports.get(name, ())
        )

    def _load(self, path: str) -> None:
        if path not in self.loaded:
            self.loaded.add(path)
            self.names |= {
                (path, name) for name in self.project.scope(path).units if self._is_own(path, name)
            }
            for outline in self.project.outlines(path):
                self.ambient.update(n for unit in outline.units if unit.ambient for n in unit.names)
                for unit in outline.units:
                    if unit.parent and not self.resolver.layout.modules_are_values:
                        self._add(path, unit)

    def _is_own(self, path: str, name: str) -> bool:
        return not self._is_imported(path, name) or any(
            found.exported and not self.language.LAYOUT.modules_are_values
            for found in self.project.scope(path).imports[name]
        )

    def definitions_used(self, edits: Sequence[Edit]) -> Iterator[tuple[str, str]]:
        """The path and text of the definitions that the changed code relies on, nearest first."""
        pending = [(edit.path, unit) for edit in edits for unit in edit.units]
        seen = {unit for _, unit in pending}
        for path, unit in pending:
            yield path, "\n".join(node.text() for node in unit.nodes)
            outlines = self.project.outlines(path)
            chains = [
                use.chain
                for o in outlines
                for use, user in o.uses
                if user is unit or user.parent in unit.names
            ]
            for chain in dict.fromkeys(chains) if len(seen) < _MAX_DEFINITIONS_USED else ():
                for hit in self.resolver.resolve(path, chain).hits:
                    fresh = [
                        u
                        for u in self.project.scope(hit.path).units.get(hit.name, ())
                        if u not in seen
                    ]
                    seen.update(fresh)
                    pending += [(hit.path, other) for other in fresh]
