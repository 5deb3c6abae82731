"""Who, outside a module, uses what a change reaches."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from functools import partial

from redproof.code.dynamic import Exposure
from redproof.code.layout import folder_of
from redproof.code.outline import SELF, WHOLE_EXPORT, Import, Unit, Use
from redproof.code.project import MAX_PARSED_BYTES, TooMuchCode
from redproof.code.reach import Reach
from redproof.code.resolve import Resolution

Place = tuple[str, int]

_ENOUGH_GUESSES = 50

# With a receiver of unknown type, these are far more often a built-in's than the project's.
_EVERYDAY = frozenset(
    "add append clear close copy count encode decode extend filter find format get has index insert"  # noqa: SIM905
    " items iter join keys len length map match name next pop push put read remove replace set size"
    " sort split strip test update value values write clone toString String Error".split()
)


@dataclass
class Callers:
    callers: set[Place] = field(default_factory=set)
    tests: set[Place] = field(default_factory=set)
    exports: set[Place] = field(default_factory=set)  # passed on to whoever imports that file
    doubts: dict[str, None] = field(default_factory=dict)  # what might reach it, each in words


def find_callers(reach: Reach, is_test: Callable[[str], bool]) -> Callers:
    search = _Search(reach, is_test)
    try:
        search.run()
    except TooMuchCode:
        limit = MAX_PARSED_BYTES >> 20
        search.found.doubts[f"the search for callers stopped after {limit} MiB of source"] = None
    return search.found


class _Search:
    def __init__(self, reach: Reach, is_test: Callable[[str], bool]) -> None:
        self.reach, self.is_test = reach, is_test
        self.project, self.resolver, self.layout = (
            reach.project,
            reach.resolver,
            reach.resolver.layout,
        )
        self.found = Callers()
        self.words = reach.words
        self.carriers = set(reach.files)  # the module, and the files that re-export from it
        self.one_a_folder = list({folder_of(path): path for path in reach.files}.values())
        self.linked: set[str] = set()  # files that import or use anything of the module
        self.users: set[str] = set()  # those that use it
        self.own = {
            n
            for p in reach.files
            for n in self.project.scope(p).units
            if not self.project.scope(p).imports.get(n)
        }
        self.guesses: dict[
            tuple[str, int, str], None
        ] = {}  # a member's name, on an unknown receiver
        self.outside = [p for p in self.project.written_in(reach.language) if p not in reach.files]

    def run(self) -> None:
        candidates: dict[str, None] = {}
        near = [path for path in self.outside if self._can_name_module(path)]
        size = -1
        while size != (size := len(self.words) + len(self.carriers)):
            found = (path for path in near if path in candidates or self._is_candidate(path))
            candidates = dict.fromkeys(sorted(found, key=self.is_test))  # tests last: it may stop
            for path in candidates:
                self._scan(path)
        for path in self.reach.files:
            for use, unit in self.project.outline(path).uses:
                if unit.test and self._is_direct(path, use):
                    self.found.tests.add((path, use.lines[-1]))
        if not self.found.callers:
            self._scan_strangers(set(near))
        self._settle_guesses()
        if not self.found.callers:
            self._promote_imported_tests()
        if not self.found.callers:  # or the radius is high already
            self._find_dynamic(candidates)

    def _can_name_module(self, path: str) -> bool:
        return any(map(partial(self.layout.can_name, path), self.one_a_folder))

    def _scan_strangers(self, near: set[str]) -> None:
        """Files that cannot name the module may still be handed one of its values."""
        members = self.reach.members
        public = {
            n for n, units in members.items() if not all(u.private or u.static for u in units)
        }
        for path in (p for p in self.outside if p not in near and not self.is_test(p)):
            if len(self.guesses) < _ENOUGH_GUESSES and self.project.mentions(path, public):
                for use, unit in self.project.outline(path).uses:
                    for name in public.intersection(use.chain[1:]):
                        if name in self.resolver.resolve(path, use.chain).members:
                            self._judge_member(
                                path, use.lines[-1], name, unit, use.chain[0] in SELF
                            )

    def _is_candidate(self, path: str) -> bool:
        if self.project.mentions(path, self.words):
            return True
        if self.reach.loaded and self.layout.may_import(path, self.reach.loaded, for_effect=True):
            return True
        return self.layout.modules_are_values and self.layout.may_import(path, self.carriers, False)

    def _scan(self, path: str) -> None:
        outline = self.project.outline(path)
        words = self.words | self.own
        imports = [(i, unit) for i, unit in outline.imports if self._may_lead_here(path, i, words)]
        words |= {found.local for found, _ in imports}
        imports += [(i, unit) for i, unit in outline.imports if not i.module and i.path[0] in words]
        words |= {found.local for found, _ in imports}
        uses = [(use, unit) for use, unit in outline.uses if not words.isdisjoint(use.chain)]
        if any(self._touches(self.resolver.resolve(path, use.chain)) for use, _ in uses):
            self.users.add(path)
        imported = (self.resolver.resolve(path, found) for found, _ in imports if found.line)
        if path in self.users or any(map(self._touches, imported)):
            self.linked.add(path)
        inherits = any(use.inherits and self._is_direct(path, use) for use, _ in uses)
        for use, unit in uses:
            self._judge_use(path, use, unit, inherits)
        for found, unit in imports:
            self._judge_import(path, found, unit)
        if (
            outline.has_errors
            and not self._is_listed(path)
            and self.project.mentions(path, self.words)
        ):
            self._doubt(path, 1, "cannot be parsed, and names the changed code")

    def _may_lead_here(self, path: str, found: Import, words: set[str]) -> bool:
        if not words.isdisjoint(found.path):
            return True
        if not self.layout.modules_are_values and not self.reach.loaded:
            return bool(found.module) and self._names_carrier(self.layout.find(path, found.module))
        if not found.module:
            return not self.layout.modules_are_values
        keys = [*self.layout.find(path, found.module)]
        inner = [
            child
            for key in keys
            for name in found.path[:1]
            for child in self.layout.child(key, name)
        ]
        above = any(f.startswith(f"{key}/") for key in inner or keys for f in self.carriers)
        loads = any(f in self.reach.loaded for key in keys for f in self.layout.loads(key))
        return (
            loads or self._names_carrier(keys + inner) or (above and bool(inner or not found.path))
        )

    def _names_carrier(self, keys: Iterable[str]) -> bool:
        return any(file in self.carriers for key in keys for file in self.layout.files(key))

    def _touches(self, found: Resolution) -> bool:
        ours = self.reach.files
        return any(
            hit.path in ours or (hit.path, hit.name) in self.reach.holders for hit in found.hits
        ) or any(file in ours for key in found.modules for file in self.layout.loads(key)[:1])

    def _is_direct(self, path: str, use: Use) -> bool:
        hits = self.resolver.resolve(path, use.chain).hits
        if use.inherits and any((hit.path, hit.name) in self.reach.holders for hit in hits):
            return True
        if any(map(self.reach.includes, hits)):
            return True
        return not self.reach.ambient.isdisjoint(use.chain) and all(
            len(hit.rest) >= len(use.chain) - 1 > 0 for hit in hits
        )

    def _judge_use(self, path: str, use: Use, unit: Unit, inherits: bool) -> None:
        found, head = self.resolver.resolve(path, use.chain), use.chain[0]
        bare = inherits and self.reach.language.READER.bare_members and head in self.reach.members
        if bare or self._is_direct(path, use):
            named = (
                line for name, line in zip(use.chain, use.lines, strict=True) if name in self.words
            )
            self._add(path, next(named, use.lines[0]), unit)
            return
        if (
            self.layout.modules_are_values
            and not unit.test
            and any(map(self._carries, found.modules))
        ):
            self._doubt(path, use.lines[0], "uses the module as a value, so it may call any of it")
        for name, line in list(zip(use.chain, use.lines, strict=True))[1:]:
            if (
                name in found.members
                and name in self.reach.members
                and self.reach.may_mean(use, name)
            ):
                on_self = head in SELF and use.chain[1] == name
                self._judge_member(path, line, name, unit, own=on_self and not inherits)

    def _judge_member(self, path: str, line: int, name: str, unit: Unit, own: bool) -> None:
        members = self.reach.members[name]
        declared = (unit.parent, name) in self.project.scope(path).members
        if own and declared and not any(member.overrides for member in members):
            return
        linked = path in self.linked
        if linked and not own and name not in _EVERYDAY:
            self._add(path, line, unit)
        elif (linked or not all(m.private or m.static for m in members)) and not unit.test:
            self.guesses[path, line, name] = None

    def _judge_import(self, path: str, found: Import, unit: Unit) -> None:
        target = self.resolver.resolve(path, found)
        keys = {*target.modules, *(self.layout.find(path, found.module) if found.module else ())}
        runs = any(file in self.reach.loaded for key in keys for file in self.layout.loads(key))
        breaks = any((hit.path, hit.name) in self.reach.removed for hit in target.hits)
        if found.line and (breaks or runs):
            self._add(path, found.line, unit)
        if not found.exported or not found.local:
            return
        passes_on = any(
            self.reach.includes(hit) or (hit.path, hit.name) in self.reach.holders
            for hit in target.hits
        )
        if passes_on or self._names_carrier(target.modules):
            if found.local not in ("*", "default", WHOLE_EXPORT) and passes_on:
                self.words.add(found.local)
            if not self._is_listed(path) and not self.is_test(path):
                if (
                    passes_on
                    or found.local == "*"
                    or "__init__" in path
                    or not path.endswith(".py")
                ):
                    self.carriers.add(path)
                if passes_on and path not in self.users:
                    self.found.exports.add((path, found.line))

    def _carries(self, key: str) -> bool:
        """Whether reached code can be got from this module by a computed name."""
        if any(
            file.startswith(f"{key}/") or file in self.layout.files(key)
            for file in self.reach.files
        ):
            return True
        return self._names_carrier([key])

    def _settle_guesses(self) -> None:
        """A same-named method is another type's only if none of ours ever leaves the module."""
        in_doubt = len(self.guesses) >= _ENOUGH_GUESSES or self._escapes()
        for path, line, name in self.guesses:
            contained = not in_doubt and not any(m.overrides for m in self.reach.members[name])
            if not (contained and self._has_rival(path, name)):
                self._doubt(path, line, f"uses .{name} on a value whose type is not known")

    def _escapes(self) -> bool:
        return not all(map(self.is_test, self.users))

    def _has_rival(self, path: str, member: str) -> bool:
        for ours in self.reach.files:  # the module may hand its own instance to that file
            for use, _ in self.project.outline(ours).uses:
                if any(hit.path == path for hit in self.resolver.resolve(ours, use.chain).hits):
                    return False
        chains = {use.chain[:2] for use, _ in self.project.outline(path).uses}
        files = {path} | {
            hit.path for chain in chains for hit in self.resolver.resolve(path, chain).hits
        }
        units = (
            unit
            for file in files - {*self.reach.files}
            for unit in self.project.outline(file).units
        )
        return any(unit.parent and member in unit.names and not unit.overrides for unit in units)

    def _promote_imported_tests(self) -> None:
        """A file named like a test is source after all if source imports it."""
        suspects = {path for path, _ in self.found.tests if self.is_test(path)}
        if not self.layout.modules_are_values or not suspects:
            return
        for path in self.outside:
            if not self.layout.may_import(path, suspects, for_effect=True) or self.is_test(path):
                continue
            for found, _ in self.project.outline(path).imports:
                keys = [*self.layout.find(path, found.module)] if found.module else []
                keys += [
                    c
                    for key in keys
                    for name in found.path[:1]
                    for c in self.layout.child(key, name)
                ]
                imported = {file for key in keys for file in self.layout.files(key)}
                self.found.callers |= {place for place in self.found.tests if place[0] in imported}
        self.found.tests -= self.found.callers

    def _find_dynamic(self, scanned: Container[str]) -> None:
        exposure = Exposure(self.reach, self.carriers, self.words, self.linked, self._escapes())
        for path in self.outside:
            if (path in scanned or exposure.may_concern(path)) and not self.is_test(path):
                for line, what in exposure.lookups(path):
                    self._doubt(path, line, what)

    def _is_listed(self, path: str) -> bool:
        return any(place[0] == path for place in self.found.callers)

    def _add(self, path: str, line: int, unit: Unit) -> None:
        is_test = unit.test or self.is_test(path)
        (self.found.tests if is_test else self.found.callers).add((path, line))

    def _doubt(self, path: str, line: int, what: str) -> None:
        if not self.is_test(path):
            self.found.doubts[f"{path}:{line} {what}"] = None
