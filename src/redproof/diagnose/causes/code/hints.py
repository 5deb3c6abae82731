"""How likely a file or a unit is to hold the cause. Nothing is dropped: weights only order."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from redproof.code.paths import is_documentation
from redproof.code.statements import Statement, statements_of
from redproof.diagnose.causes.code.units import Unit
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.trace import Call, Trace
from redproof.ecosystems.ids import TestId
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import Symptom

RAN = 1.0
UNKNOWN = 0.2
AT_IMPORT = 0.2
NEAR_RUN = 0.05  # in a function that was called, or a statement of a module that was loaded
DECLARATION = 0.02
NEVER_RAN = 0.001
SAME_BEHAVIOUR = 0.0001
IN_THE_ERROR = 3.0
SETS_A_NEW_VALUE = 10.0  # from the same input
BESIDE_A_NEW_VALUE = 3.0
SAME_VALUES = 0.15
CALLS_OTHERWISE = 4.0

MAX_OUTPUT_CHARS = 200_000
MAX_PLACES = 50

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}")
_PLACE = re.compile(r"([\w.@+-]{1,100}\.\w{1,5})(?:\", line |:|\()(\d{1,7})")
COMMENT = re.compile(r"\s*(#(?![\[!]|include|define|if|endif)|//|/\*|\*( |/|$)|$)")
_COMMON = frozenset(
    _WORD.findall(
        "assert def return import from self test tests none true false else for not and the "
        "const let var function require class with error node"
    )
)

NEARBY_LINES = 15


def words_of(text: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(text)) - _COMMON


def places_in(output: str) -> list[tuple[str, int]]:
    """The file names and lines (from 1) that a stack trace points at, innermost first."""
    found = [(name, int(line)) for name, line in _PLACE.findall(output[-MAX_OUTPUT_CHARS:])]
    is_python = any(name.endswith(".py") for name, _ in found)
    return list(dict.fromkeys(reversed(found) if is_python else found))[:MAX_PLACES]


def fails_in_the_same_place(symptom: Symptom, outcome: Outcome) -> bool:
    ours = {(f.test, f.path, f.line) for f in symptom.failures if f.line}
    return any((f.test, f.path, f.line) in ours for f in outcome.failures)


@dataclass
class Hints:
    red: Trace = field(default_factory=Trace)
    green: Trace = field(default_factory=Trace)
    places: Sequence[tuple[str, int]] = ()
    words: frozenset[str] = frozenset()  # of the failing test and its error

    def of_file(self, path: str) -> float:
        name = path.rpartition("/")[2]
        boost = IN_THE_ERROR if any(name == named for named, _ in self.places) else 1
        if self.red.lines_of(path).run or self.green.lines_of(path).run:
            return RAN * boost
        if self.red.loaded(path) or self.green.loaded(path):
            return AT_IMPORT * boost
        if is_documentation(path) or self.red.could_see(path):
            return NEVER_RAN * boost
        return UNKNOWN * boost * (2 if self.words & words_of(name) else 1)

    def of_unit(self, unit: Unit) -> float:
        path = unit.file.path
        if unit.difference.kind in ("move", "mode"):
            found_both = self.red.loaded(path) and self.green.loaded(unit.file.change.old_path)
            return self.of_file(path) * (DECLARATION / 4 if found_both else 1)
        if not unit.parsed or not (unit.green or unit.red or unit.difference.kind == "lines"):
            return self.of_file(path) * UNKNOWN * self._echo(unit, _changed_words(unit))
        if not self.of_file(path) > NEVER_RAN and not self.green.loaded(unit.file.change.old_path):
            return NEVER_RAN
        if not unit.green and not unit.red and only_comments(unit):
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
        if self._redirects(unit, statements):
            weight *= CALLS_OTHERWISE
        scopes_changed = {statement.scope for statement in statements}
        return weight * max((self._effect(unit, s, statements) for s in scopes_changed), default=1)

    def _calls(self, unit: Unit, scope: str) -> tuple[list[Call], list[Call]]:
        return (
            self.green.calls.get(f"{unit.file.change.old_path}:{unit.heads[0].get(scope)}", []),
            self.red.calls.get(f"{unit.file.path}:{unit.heads[1].get(scope)}", []),
        )

    def _redirects(self, unit: Unit, statements: list[Statement]) -> bool:
        """Whether it names a function that both sides have, and only one side called."""
        used = {use[0][-1] for statement in statements for use in statement.uses}
        shared = unit.heads[0].keys() & unit.heads[1].keys()
        named = [scope for scope in shared if scope.rpartition(".")[2] in used]
        return any(len({*map(bool, self._calls(unit, scope))}) == 2 for scope in named)

    def _effect(self, unit: Unit, scope: str, statements: list[Statement]) -> float:
        """Whether the values in a scope show that the change did something."""
        found = divergence(*self._calls(unit, scope))
        if found is None:
            return 1
        own = [statement for statement in statements if statement.scope == scope]
        assigned = {name for statement in own for name in _assigned(statement)}
        if assigned & found.made - {"__version__"}:
            return SETS_A_NEW_VALUE
        if not any(statement.function for statement in own):
            one_sided = {name for name in assigned - found.shared if not name.startswith(".")}
            if scope and one_sided:  # a class gained or lost a member, which is used unseen
                return SETS_A_NEW_VALUE if any(n.startswith("__") for n in one_sided) else 1
            return SAME_VALUES if assigned else 1
        if found.made or assigned & found.seen:
            return BESIDE_A_NEW_VALUE
        return 1 if found.seen else SAME_VALUES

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
    seen = trace.lines_of(path)
    run, imported = seen.run, seen.imported
    if statement.role == "function" and statement.function:
        body = range(statement.lines.stop, statement.function.stop)
        return RAN if _hit(body, run) else AT_IMPORT if _hit(body, imported) else DECLARATION / 4
    if _hit(statement.lines, run):
        return RAN
    if _hit(statement.lines, imported):
        return DECLARATION if statement.role == "declaration" else AT_IMPORT
    called = statement.function and _hit(statement.function, run)
    return NEAR_RUN if called else NEVER_RAN


def risk_of(unit: Unit, weight: float) -> float:
    """The chance that undoing a unit by itself breaks the program some other way."""
    if weight < DECLARATION / 2:
        return 0.002
    green, red = changed_statements(unit)
    before, after = ({name for s in side for name in s.defines} for side in (green, red))
    if before != after and any(statement.role == "function" for statement in (*green, *red)):
        return 0.15
    return 0.05 if len(green) + len(red) <= 2 else 0.12


def may_run(lines: range, trace: Trace, path: str) -> bool:
    seen = trace.lines_of(path)
    return not trace.could_see(path) or _hit(lines, seen.run) or _hit(lines, seen.imported)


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


def _assigned(statement: Statement) -> set[str]:
    names = {name[-1] for name in statement.defines if name[0] in ("name", "update")}
    names |= {f".{name[-1]}" for name in statement.defines if name[0] == "attribute"}
    leaves = statement.behaviour[1].startswith(("return", "raise", "yield"))
    return names | {"return"} if leaves else names


def _hit(lines: range, seen: set[int]) -> bool:
    return not seen.isdisjoint(range(lines.start + 1, lines.stop + 1))


def _words(statements: Iterable[Statement]) -> frozenset[str]:
    return words_of(" ".join(statement.behaviour[1] for statement in statements))


def _changed_words(unit: Unit) -> frozenset[str]:
    return words_of(" ".join(side[:2000] for side in unit.text))


def only_comments(unit: Unit) -> bool:
    return all(COMMENT.match(line) for side in unit.text for line in side.splitlines())


@dataclass(frozen=True)
class Divergence:
    made: frozenset[str]  # variables that end otherwise in calls that began alike
    seen: frozenset[str]  # variables that differ at all, perhaps only because its input does
    shared: frozenset[str]  # variables that both sides have


def divergence(green: Sequence[Call], red: Sequence[Call]) -> Divergence | None:
    if not green or not red:
        return None
    inputs, outputs = (sorted(_names(green, end) & _names(red, end)) for end in (0, 1))

    def start(call: Call) -> tuple[int | None, ...]:
        return tuple(map(call[0].get, inputs))

    def ends(calls: Sequence[Call], name: str) -> set[int]:
        return {call[1][name] for call in calls if name in call[1]}

    made: set[str] = set()
    for alike in {*map(start, green)} & {*map(start, red)}:
        before, after = ([call for call in side if start(call) == alike] for side in (green, red))
        made |= {name for name in outputs if _differ(ends(before, name), ends(after, name))}
    seen = {name for name in outputs if ends(green, name) != ends(red, name)}
    return Divergence(frozenset(made), frozenset(seen), frozenset(outputs))


def _names(calls: Sequence[Call], end: int) -> set[str]:
    return {name for call in calls for name in call[end]}


def _differ(before: set[int], after: set[int]) -> bool:
    return bool(before and after) and before != after


def hints_for(inquiry: Inquiry) -> Hints:
    symptom = inquiry.symptom
    spoken = [*symptom.tests[:1], *(failure.message for failure in symptom.failures[:1])]
    return Hints(
        red=inquiry.trace_of(inquiry.red),
        places=places_in(symptom.red.text),
        words=words_of(" ".join([*spoken, _test_source(inquiry)])),
    )


def _test_source(inquiry: Inquiry) -> str:
    failure = next(iter(inquiry.symptom.failures), None)
    if failure is None:
        return ""
    workspace = inquiry.experiments.workspace
    test = TestId.parse(failure.test or "")
    path = posixpath.normpath(posixpath.join(workspace.subfolder, test.file or failure.path or ""))
    source = workspace.git.read(inquiry.red.tree, path) or b""
    lines = source.decode(errors="replace").split("\n")
    statements = statements_of(path, source) or ()
    own = [each.function for each in statements if each.scope == test.scope and each.function]
    line = failure.line or 0
    span = own[0] if own else range(max(line - NEARBY_LINES, 0), line)
    return "\n".join(lines[span.start : span.stop])
