"""Widen a set of units until undoing it leaves a program that can run.

Most half-undone commits fail for a dull reason: a missing import, an `except` with no `try`. Each
one foreseen here is a run saved.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from redproof.code.statements import Name, parse_error, statements_of
from redproof.diagnose.changes.delta import ChangedFile, content_without
from redproof.diagnose.changes.hints import DECLARATION, Hints, may_run
from redproof.diagnose.changes.units import FileUnits, Unit

MAX_SYNTAX_REPAIRS = 12
_QUOTED = re.compile(r"""['"`‘](\w+)['"`’]|(\w+) is not (?:defined|a function)|undefined: (\w+)""")


@dataclass
class _Sites:
    """Where a name is defined, or used."""

    unchanged: bool = False
    green: list[Unit] = field(default_factory=list)  # there once one of these is undone
    red: list[Unit] = field(default_factory=list)  # there until all of these are undone

    def present(self, undone: set[Unit]) -> bool:
        return (
            self.unchanged or not undone.isdisjoint(self.green) or not undone.issuperset(self.red)
        )


class Closure:
    def __init__(
        self, files: Sequence[FileUnits], hints: Hints, weight: Callable[[Unit], float]
    ) -> None:
        self._files = {each.file: each for each in files}
        self._weight = weight
        self._links: dict[Unit, set[Unit]] = defaultdict(set)
        self._errors: dict[bytes, int | None] = {}
        self._definitions: dict[Name, _Sites] = defaultdict(_Sites)
        uses: dict[tuple[Name, ...], _Sites] = defaultdict(_Sites)
        for each in files:
            self._index(each, hints, uses)
        self._uses = [
            (sites, definitions)
            for names, sites in uses.items()
            if (definitions := [self._definitions[n] for n in names if n in self._definitions])
            and _can_break(sites, definitions)
        ]

    def __call__(self, chosen: frozenset[Unit]) -> frozenset[Unit]:
        undone = set(chosen)
        while more := self._linked(undone) or self._for_names(undone) or self._for_syntax(undone):
            undone |= more
        return frozenset(undone)

    def parses(self, undone: frozenset[Unit]) -> bool:
        files = {unit.file for unit in undone if unit.parsed}
        return all(self._error(file, set(undone)) is None for file in files)

    def blamed_by(
        self, error: str, places: set[tuple[str, int]], undone: frozenset[Unit]
    ) -> set[Unit]:
        """The units that another failure points at. They stay linked to those that led to it."""
        named = {name for groups in _QUOTED.findall(error) for name in groups if name}
        others = [u for each in self._files.values() for u in each.units if u not in undone]
        blamed = {
            unit
            for unit in others
            if any(name[-1] in named for name in _defined(unit, "green") ^ _defined(unit, "red"))
        }
        functions = self._functions_at(places, undone)
        inside = {u for u in (*others, *undone) if functions & _functions(u)}
        blamed |= {u for u in inside - undone if self._weight(u) >= DECLARATION}
        for unit in inside & undone:
            self._links[unit] |= blamed
        return blamed

    def _functions_at(
        self, places: set[tuple[str, int]], undone: frozenset[Unit]
    ) -> set[tuple[str, str]]:
        found = set()
        for file in self._files:
            lines = [n - 1 for name, n in places if name == file.path.rpartition("/")[2]]
            if lines and self._files[file].red:
                content = content_without(file, [unit.difference for unit in undone])
                for statement in statements_of(file.path, content) or ():
                    if statement.function and any(line in statement.lines for line in lines):
                        found.add((file.path, statement.scope))
        return found

    def _index(self, each: FileUnits, hints: Hints, uses: dict[tuple[Name, ...], _Sites]) -> None:
        sides = (
            ("green", each.green, hints.green, each.file.change.old_path),
            ("red", each.red, hints.red, each.file.path),
        )
        for side, statements, trace, path in sides:
            owner = {statement: unit for unit in each.units for statement in getattr(unit, side)}
            for statement in statements:
                sites = [self._definitions[name] for name in statement.defines]
                if may_run(statement, trace, path):
                    sites += [uses[names] for names in statement.uses]
                for site in sites:
                    if statement in owner:
                        getattr(site, side).append(owner[statement])
                    else:
                        site.unchanged = True
        self._index_module(each)

    def _index_module(self, each: FileUnits) -> None:
        change = each.file.change
        whole = [u for u in each.units if u.difference.kind in ("file", "move")]
        for side, path, entry in (
            ("green", change.old_path, change.old),
            ("red", change.new_path, change.new),
        ):
            name = path.rpartition(".")[0].removesuffix("/__init__").rpartition("/")[2]
            if entry and whole:
                getattr(self._definitions["module", name], side).extend(whole)

    def _linked(self, undone: set[Unit]) -> set[Unit]:
        return {linked for unit in undone for linked in self._links.get(unit, ())} - undone

    def _for_names(self, undone: set[Unit]) -> set[Unit]:
        more: set[Unit] = set()
        for use, definitions in self._uses:
            if use.present(undone) and not any(d.present(undone) for d in definitions):
                definers = [unit for definition in definitions for unit in definition.green]
                more.update([max(definers, key=self._weight)] if definers else use.red)
        return more - undone

    def _for_syntax(self, undone: set[Unit]) -> set[Unit]:
        """Undo the neighbours of a syntax error, for as long as that moves the error on."""
        for file in sorted({u.file for u in undone if u.parsed}, key=lambda file: file.path):
            line = self._error(file, undone)
            if line is None:
                continue
            units = [unit for unit in self._files[file].units if unit.difference.hunks]
            at = _red_line(line, [unit for unit in units if unit in undone])
            nearest = sorted(units, key=lambda unit: _distance(unit, at))
            spare = [unit for unit in nearest if unit not in undone]
            options = [{unit} for unit in spare[:4]]
            options += [set(spare[:size]) for size in range(2, MAX_SYNTAX_REPAIRS)]
            for more in [*options, set(spare)]:
                after = self._error(file, undone | more)
                if after is None or after > line + sum(_size(unit) for unit in more) + 20:
                    self._links[next(unit for unit in nearest if unit in undone)] |= more
                    return more
        return set()

    def _error(self, file: ChangedFile, undone: set[Unit]) -> int | None:
        content = content_without(file, [unit.difference for unit in undone])
        if content not in self._errors:
            self._errors[content] = parse_error(file.path, content)
        return self._errors[content]


def _can_break(use: _Sites, definitions: list[_Sites]) -> bool:
    """False also for a name that must come from elsewhere, since one side ran without it."""
    if any(definition.unchanged for definition in definitions):
        return False
    in_green = any(definition.green for definition in definitions)
    in_red = any(definition.red for definition in definitions)
    return (in_green or not (use.unchanged or use.green)) and (
        in_red or not (use.unchanged or use.red)
    )


def _defined(unit: Unit, side: str) -> set[Name]:
    return {name for statement in getattr(unit, side) for name in statement.defines}


def _functions(unit: Unit) -> set[tuple[str, str]]:
    return {(unit.file.path, s.scope) for s in (*unit.green, *unit.red) if s.function}


def _size(unit: Unit) -> int:
    return sum(len(hunk.old) for hunk in unit.difference.hunks)


def _distance(unit: Unit, line: int) -> int:
    return max(unit.line - line, line - unit.difference.hunks[-1].new.stop, 0)


def _red_line(line: int, undone: list[Unit]) -> int:
    """The line of the red file that a line of the half-undone file stands for."""
    shift = 0
    for hunk in (hunk for unit in undone for hunk in unit.difference.hunks):
        if hunk.new.start + shift + len(hunk.old) > line:
            return min(line - shift, hunk.new.start)
        shift += len(hunk.old) - len(hunk.new)
    return line - shift
