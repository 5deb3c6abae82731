"""Widen a set of units until undoing it leaves a program that can run.

Most half-undone commits fail for a dull reason: a missing import, an `except` with no `try`. Each
one foreseen here is a run saved.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from redproof.code.statements import Name, Statement, parse_error, statements_of
from redproof.diagnose.causes.code.delta import ChangedFile, content_without
from redproof.diagnose.causes.code.hints import DECLARATION, Hints, may_run
from redproof.diagnose.causes.code.units import FileUnits, Unit

MAX_SYNTAX_REPAIRS = 12
MAX_FRAMES = 3
_QUOTED = re.compile(r"""['"`‘](\w+)['"`’]|(\w+) is not (?:defined|a function)|undefined: (\w+)""")


@dataclass
class _Sites:
    """Where a name is defined, or used."""

    unchanged: bool = False
    green: list[Unit] = field(default_factory=list)  # there once one of these is undone
    red: list[Unit] = field(default_factory=list)  # there until all of these are undone
    certain: bool = False  # of a use: it runs, and scoping rules alone say what it refers to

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
        self._hidden_by = _hidden_modules([unit for each in files for unit in each.units])
        for module, package in self._hidden_by.items():
            self._links[module].add(package)
        self._breakable = {
            names: (sites, definitions)
            for names, sites in uses.items()
            if (definitions := [self._definitions[n] for n in names if n in self._definitions])
            and _can_break(sites, definitions)
        }
        self._at_stake: dict[Unit, list[tuple[_Sites, list[_Sites]]]] = defaultdict(list)
        for use in self._breakable.values():
            for unit in {*use[0].green, *(u for sites in use[1] for u in sites.red)}:
                self._at_stake[unit].append(use)

    def __call__(self, chosen: frozenset[Unit]) -> frozenset[Unit]:
        undone = self.by_names(chosen)
        while more := self._for_syntax(set(undone)):
            undone = self.by_names(undone | more)
        return undone

    def by_names(self, chosen: frozenset[Unit]) -> frozenset[Unit]:
        """The quick part: no file is parsed."""
        undone, pending = set(chosen), sorted(chosen, key=self._weight)
        while pending:
            unit = pending.pop()
            more = (self._links.get(unit, set()) | self._for_names(unit, undone)) - undone
            undone |= more
            pending += sorted(more, key=self._weight)
        return frozenset(undone)

    def can_run(self, undone: frozenset[Unit]) -> bool:
        """False if undoing these leaves a syntax error, an undefined name or a hidden module."""
        chosen = set(undone)
        if any(self._hidden_by.get(unit, unit) not in chosen for unit in undone):
            return False
        if any(
            use.certain and _is_broken(use, definitions, chosen)
            for unit in undone
            for use, definitions in self._at_stake.get(unit, ())
        ):
            return False
        return all(
            self._error(file, chosen) is None for file in {u.file for u in undone if u.parsed}
        )

    def can_run_with(self, file: ChangedFile, content: bytes, undone: frozenset[Unit]) -> bool:
        """The same where one of the files has only some hunks of its units undone."""
        statements = statements_of(file.path, content)
        if statements is None or parse_error(file.path, content) is not None:
            return False
        each = self._files[file]
        own = {name for statement in (*each.green, *each.red) for name in statement.defines}
        defined = {name for statement in statements for name in statement.defines}

        def is_there(name: Name) -> bool:
            sites = None if name in own else self._definitions.get(name)
            return name in defined or bool(sites and sites.present(set(undone)))

        return all(
            any(map(is_there, names))
            for statement in statements
            for names in statement.uses
            if names in self._breakable and self._breakable[names][0].certain
        )

    def learn(
        self, error: str, places: Sequence[tuple[str, int]], undone: frozenset[Unit]
    ) -> tuple[set[Unit], bool]:
        """The units that seem to have caused another failure, and whether they have new links.

        `places` is the stack trace, innermost first.
        """
        named = {name for groups in _QUOTED.findall(error) for name in groups if name}
        units = [unit for each in self._files.values() for unit in each.units]
        naming = {unit for unit in units if named & _changed_names(unit)}
        nearby = {u for u in naming if any(u.file.path.endswith(name) for name, _ in places[:2])}
        circles = [nearby, naming] if named else []
        inside: set[Unit] = set()
        for function in self._functions_at(places, undone)[:MAX_FRAMES]:
            inside = inside | {unit for unit in units if function in _functions(unit)}
            circles.append(inside)
        guilty: set[Unit] = set()
        for circle in circles:
            guilty = guilty or circle & undone
            live = {unit for unit in circle - undone if self._weight(unit) >= DECLARATION}
            if guilty and (blamed := live or (nearby - undone)):
                for unit in guilty:
                    self._links[unit] |= blamed
                return guilty, True
        return guilty, False

    def _functions_at(
        self, places: Sequence[tuple[str, int]], undone: frozenset[Unit]
    ) -> list[tuple[str, str]]:
        found: dict[int, tuple[str, str]] = {}
        for file, each in self._files.items():
            name = file.path.rpartition("/")[2]
            frames = {at: line - 1 for at, (named, line) in enumerate(places) if named == name}
            if frames and each.red:
                content = content_without(file, [unit.difference for unit in undone])
                for statement in statements_of(file.path, content) or ():
                    for at, line in frames.items():
                        if statement.function and line in statement.lines:
                            found[at] = file.path, statement.scope
        return list(dict.fromkeys(found[at] for at in sorted(found)))

    def _index(self, each: FileUnits, hints: Hints, uses: dict[tuple[Name, ...], _Sites]) -> None:
        sides = (
            ("green", each.green, hints.green, each.file.change.old_path),
            ("red", each.red, hints.red, each.file.path),
        )
        for side, statements, trace, path in sides:
            owner = {statement: unit for unit in each.units for statement in getattr(unit, side)}
            local = {name for s in statements if s.function for name in s.defines if len(name) > 3}
            for statement in statements:
                runs = may_run(statement.lines, trace, path)
                # Half undone, a function may well take a branch that neither side took.
                called = statement.function and may_run(statement.function, trace, path)
                used = statement.uses if runs or called else ()
                sites = [uses[names] for names in used if runs or names[-1] in local]
                for names in statement.uses if runs and trace.could_see(path) else ():
                    kind, name = names[0][0], names[0][-1]
                    uses[names].certain = kind in ("name", "call") and not hasattr(builtins, name)
                if runs or statement.function:
                    sites += [self._definitions[name] for name in statement.defines]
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

    def _for_names(self, unit: Unit, undone: set[Unit]) -> set[Unit]:
        more: set[Unit] = set()
        for use, definitions in self._at_stake.get(unit, ()):
            if _is_broken(use, definitions, undone):
                definers = [each for definition in definitions for each in definition.green]
                needs_definer = use.unchanged or not undone.isdisjoint(use.green)
                if definers and (needs_definer or len(use.red) > 1):
                    more.add(max(definers, key=self._weight))
                else:
                    more.update(use.red)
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


def _hidden_modules(units: Sequence[Unit]) -> dict[Unit, Unit]:
    """A module that became a package comes back only if the package's `__init__.py` goes."""
    whole = [unit for unit in units if unit.difference.kind == "file"]
    added = {unit.file.path: unit for unit in whole if not unit.file.change.old}
    return {
        unit: added[package]
        for unit in whole
        if not unit.file.change.new
        and (package := f"{unit.file.path.removesuffix('.py')}/__init__.py") in added
    }


def _is_broken(use: _Sites, definitions: list[_Sites], undone: set[Unit]) -> bool:
    return use.present(undone) and not any(each.present(undone) for each in definitions)


def _can_break(use: _Sites, definitions: list[_Sites]) -> bool:
    """False also for a name that must come from elsewhere, since one side ran without it."""
    if any(definition.unchanged for definition in definitions):
        return False
    in_green = any(definition.green for definition in definitions)
    in_red = any(definition.red for definition in definitions)
    return (in_green or not (use.unchanged or use.green)) and (
        in_red or not (use.unchanged or use.red)
    )


def _changed_names(unit: Unit) -> set[str]:
    """What only one side of a unit defines, or uses."""
    green, red = (
        {(kind, name[-1]) for s in side for kind, names in _names(s) for name in names}
        for side in (unit.green, unit.red)
    )
    return {name for _, name in green ^ red}


def _names(statement: Statement) -> list[tuple[str, Iterable[Name]]]:
    return [("defines", statement.defines), ("uses", (use[0] for use in statement.uses))]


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
