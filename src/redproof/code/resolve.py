"""Follow a name through imports, aliases and re-exports to where it is defined."""

from dataclasses import dataclass, field

from redproof.code.layout import Layout
from redproof.code.outline import WHOLE_EXPORT, Chain, Import
from redproof.code.project import SourceTree


@dataclass(frozen=True)
class Hit:
    """A top-level name that a chain passes through, and what follows it."""

    path: str
    name: str
    rest: Chain


@dataclass
class Resolution:
    hits: list[Hit] = field(default_factory=list)
    modules: set[str] = field(default_factory=set)  # keys, if the chain ends at a module
    members: set[str] = field(default_factory=set)  # names looked up in a value of unknown type


class Resolver:
    def __init__(self, project: SourceTree, layout: Layout) -> None:
        self.project = project
        self.layout = layout
        self._known: dict[tuple[str, Chain | Import], Resolution] = {}

    def resolve(self, path: str, subject: Chain | Import) -> Resolution:
        """What a chain of names, or an import, stands for in the file at `path`."""
        if (path, subject) not in self._known:
            search, found = _Search(self.project, self.layout), Resolution()
            if isinstance(subject, Import):
                search.follow(path, subject, (), found)
            else:
                search.in_scope(path, subject, found)
            self._known[path, subject] = found
        return self._known[path, subject]

    def exported(self, key: str, name: str) -> list[Hit]:
        found = Resolution()
        _Search(self.project, self.layout).in_module(key, (name,), found)
        return found.hits


class _Search:
    def __init__(self, project: SourceTree, layout: Layout) -> None:
        self.project = project
        self.layout = layout
        self.active: set[tuple[str, Import]] = set()
        self.starred: set[tuple[str, Import, Chain]] = set()

    def in_scope(self, path: str, chain: Chain, found: Resolution, starred: bool = True) -> None:
        scope = self.project.scope(path)
        explicit = chain[0] in scope.units or chain[0] in scope.imports
        may_be_starred = starred and chain[0] not in ("", "crate", "self", "super")
        if (explicit or may_be_starred) and self.in_file(path, chain, found, inside=True):
            return
        keys = self.layout.implicit(path, chain[0]) if chain[0] else ()
        for key in keys:
            self.in_module(key, chain[1:], found)
        if not keys:
            found.members.update(chain[1:])

    def in_file(self, path: str, chain: Chain, found: Resolution, inside: bool) -> bool:
        scope, name, rest = self.project.scope(path), chain[0], chain[1:]
        bindings = scope.imports.get(name, [])
        visible = [i for i in bindings if inside or i.exported]
        live = [i for i in visible if (path, i) not in self.active]
        # `use total::total` must not be explained by itself.
        circular = bool(visible) and not live and all(len(i.path) > 1 for i in visible)
        bound = not circular and bool(visible or (name in scope.units and not bindings))
        if bound:
            found.hits.append(Hit(path, name, rest))
            for binding in live:
                self.follow(path, binding, rest, found)
            if not live:
                declared = bool(rest) and (name, rest[0]) in scope.members
                found.members.update(rest[1:] if declared else rest)
        ends = (
            [unit.nodes[0].range().start.line for unit in scope.units.get(name, ())]
            if bound
            else []
        )
        after = max([-1, *ends, *(i.line for i in live)])
        # In Python, a star import further down rebinds the name.
        stars = [i for i in scope.imports.get("*", ()) if (inside or i.exported) and i.line > after]
        if bound and not self.layout.modules_are_values:
            # In Rust, a module and a function that a glob brings in can share their name.
            if rest or not any(i.module and not i.path for i in live):
                return True
            stars = [i for i in scope.imports.get("*", ()) if i.exported]
        return any([self._through_star(path, star, chain, found) for star in stars]) or bound  # noqa: C419

    def follow(self, path: str, binding: Import, rest: Chain, found: Resolution) -> None:
        self.active.add((path, binding))
        chain = binding.path + rest
        if not binding.module:
            # Looking for one glob's module through the others takes exponential time.
            self.in_scope(path, chain, found, starred=binding.local != "*")
        elif keys := self.layout.find(path, binding.module):
            for key in keys:
                self.in_module(key, chain, found)
        else:
            found.members.update(chain[1:])
        self.active.discard((path, binding))

    def in_module(self, key: str, chain: Chain, found: Resolution) -> None:
        files, bound = self.layout.files(key), False
        if not chain and not (files and all(map(self._is_one_value, files))):
            found.modules.add(key)
        for path in files:
            if self.layout.modules_are_values:
                if self._is_replaced(path):
                    inner = chain[1:] if chain[:1] == ("default",) else chain
                    bound |= self.in_file(path, (WHOLE_EXPORT, *inner), found, inside=False)
            elif len(files) > 1 and not (chain and chain[0] in self.project.text(path)):
                continue  # a package's other files need no parsing
            bound |= bool(chain) and self.in_file(path, chain, found, inside=False)
        if not chain:
            return
        children = self.layout.child(key, chain[0])
        if chain[0] == "super":
            children = self.layout.implicit(key, "super")
        elif chain[0] == "default" and not bound:  # the default import of CommonJS is all of it
            children = [key]
        for child in children:
            self.in_module(child, chain[1:], found)
        if not bound and not children:
            found.members.update(chain)

    def _is_replaced(self, path: str) -> bool:
        if "export" not in self.project.text(path):
            return False
        return WHOLE_EXPORT in self.project.scope(path).units

    def _is_one_value(self, path: str) -> bool:
        return self._is_replaced(path) and "exports." not in self.project.text(path)

    def _through_star(self, path: str, star: Import, chain: Chain, found: Resolution) -> bool:
        if (path, star, chain) in self.starred or (path, star) in self.active:
            return False
        self.starred.add((path, star, chain))
        inner = Resolution()
        self.follow(path, star, chain, inner)
        if not inner.modules and not any(self._supplies(hit, chain) for hit in inner.hits):
            return False
        found.hits += inner.hits
        found.modules |= inner.modules
        found.members |= inner.members
        return True

    def _supplies(self, hit: Hit, chain: Chain) -> bool:
        """Whether the hit is the name itself, or a type whose members were imported."""
        if len(hit.rest) < len(chain):
            return True
        return hit.rest == chain and (hit.name, chain[0]) in self.project.scope(hit.path).members
