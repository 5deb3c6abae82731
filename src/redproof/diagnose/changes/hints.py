"""How likely a file or a unit is to hold the cause. Nothing is dropped: weights only order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from redproof.code.paths import is_documentation
from redproof.code.statements import Statement
from redproof.diagnose.changes.units import Unit
from redproof.diagnose.trace import Trace, diverging

RAN = 1.0
UNKNOWN = 0.2
AT_IMPORT = 0.2
NEAR_RUN = 0.05  # in a function that was called, or a statement of a module that was loaded
DECLARATION = 0.02
NEVER_RAN = 0.001
SAME_BEHAVIOUR = 0.0001
IN_THE_ERROR = 3.0
DIVERGES = 5.0

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}")
_PLACE = re.compile(r"([\w.@+-]{1,100}\.\w{1,5})(?:\", line |:|\()(\d{1,7})")
_COMMENT = re.compile(rb"\s*(#|//|/\*|\*|$)")
_COMMON = frozenset(
    _WORD.findall(
        "assert def return import from self test tests none true false else for not and the "
        "const let var function require class with error node"
    )
)


def words_of(text: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(text)) - _COMMON


def places_in(output: str) -> set[tuple[str, int]]:
    """The file names and lines (from 1) that stack traces and compilers point at."""
    return {(name, int(line)) for name, line in _PLACE.findall(output)}


@dataclass
class Hints:
    red: Trace = field(default_factory=Trace)
    green: Trace = field(default_factory=Trace)
    places: set[tuple[str, int]] = field(default_factory=set)
    words: frozenset[str] = frozenset()  # of the failing test and its error

    def of_file(self, path: str) -> float:
        name = path.rpartition("/")[2]
        boost = IN_THE_ERROR if any(name == named for named, _ in self.places) else 1
        if path in self.red.run or path in self.green.run:
            return RAN * boost
        if self.red.loaded(path) or self.green.loaded(path):
            return AT_IMPORT * boost
        if is_documentation(path) or self.red.could_see(path):
            return NEVER_RAN * boost
        return UNKNOWN * boost * (2 if self.words & words_of(name) else 1)

    def of_unit(self, unit: Unit) -> float:
        path = unit.file.path
        if unit.difference.kind in ("move", "mode"):
            return self.of_file(path) * DECLARATION
        if not unit.parsed or not (unit.green or unit.red or unit.difference.kind == "lines"):
            return self.of_file(path) * UNKNOWN * self._echo(unit, _changed_words(unit))
        if not self.of_file(path) > NEVER_RAN and not self.green.loaded(unit.file.change.old_path):
            return NEVER_RAN
        if not unit.green and not unit.red and _only_comments(unit):
            return SAME_BEHAVIOUR * NEVER_RAN
        weight = self._reach(unit, unit.green, unit.red)
        if weight <= NEVER_RAN:
            return weight
        green, red = changed_statements(unit)
        if not green and not red and (unit.green or unit.red):
            return weight * SAME_BEHAVIOUR
        statements = [*green, *red]
        changed = _words(green) ^ _words(red)
        scopes = words_of(" ".join(s.scope.rpartition(".")[2] for s in statements))
        weight = self._reach(unit, green, red) * self._echo(unit, changed | scopes)
        names = {f"{path}:{s.scope.rpartition('.')[2]}" for s in statements}
        return weight * (DIVERGES if names & self._diverging else 1)

    @cached_property
    def _diverging(self) -> set[str]:
        return diverging(self.green, self.red)

    def _reach(self, unit: Unit, green: list[Statement], red: list[Statement]) -> float:
        reaches = [reach(s, self.green, unit.file.change.old_path) for s in green]
        reaches += [reach(s, self.red, unit.file.path) for s in red]
        return max(reaches, default=NEAR_RUN)

    def _echo(self, unit: Unit, words: frozenset[str]) -> float:
        """More for a change that the error points at, or that speaks the test's words."""
        name = unit.file.path.rpartition("/")[2]
        spans = [s.function or s.lines for s in unit.red] or [h.new for h in unit.difference.hunks]
        pointed = any(n == name and line - 1 in span for n, line in self.places for span in spans)
        return (IN_THE_ERROR if pointed else 1) * (1 + min(len(words & self.words), 3))


def reach(statement: Statement, trace: Trace, path: str) -> float:
    """How surely the run depended on a statement."""
    if statement.role == "prose":
        return NEVER_RAN
    if not trace.could_see(path):
        return DECLARATION if statement.role == "declaration" else UNKNOWN
    run, imported = trace.run.get(path, set()), trace.imported.get(path, set())
    if statement.role == "function" and statement.function:
        body = range(statement.lines.stop, statement.function.stop)
        return RAN if _hit(body, run) else AT_IMPORT if _hit(body, imported) else DECLARATION / 4
    if _hit(statement.lines, run):
        return RAN
    if _hit(statement.lines, imported):
        return DECLARATION if statement.role == "declaration" else AT_IMPORT
    called = statement.function and _hit(statement.function, run)
    return NEAR_RUN if called else NEVER_RAN


def may_run(statement: Statement, trace: Trace, path: str) -> bool:
    if not trace.could_see(path):
        return True
    lines = trace.run.get(path, set()), trace.imported.get(path, set())
    return any(_hit(statement.lines, seen) for seen in lines)


def changed_statements(unit: Unit) -> tuple[list[Statement], list[Statement]]:
    """Each side's statements that do something which the other side's do not."""
    green, red = ([s for s in side if s.role != "prose"] for side in (unit.green, unit.red))
    before, after = [s.behaviour for s in green], [s.behaviour for s in red]
    if before != after and set(before) == set(after):
        return green, red  # reordered or repeated
    return (
        [s for s in green if s.behaviour not in set(after)],
        [s for s in red if s.behaviour not in set(before)],
    )


def _hit(lines: range, seen: set[int]) -> bool:
    return not seen.isdisjoint(range(lines.start + 1, lines.stop + 1))


def _words(statements: Iterable[Statement]) -> frozenset[str]:
    return words_of(" ".join(statement.behaviour[1] for statement in statements))


def _changed_lines(unit: Unit) -> list[bytes]:
    return [
        line
        for hunk in unit.difference.hunks
        for side, span in ((unit.file.green, hunk.old), (unit.file.red, hunk.new))
        for line in side[span.start : span.stop]
    ]


def _changed_words(unit: Unit) -> frozenset[str]:
    return words_of(b"".join(_changed_lines(unit)[:40]).decode(errors="replace"))


def _only_comments(unit: Unit) -> bool:
    return all(_COMMENT.match(line) for line in _changed_lines(unit))
