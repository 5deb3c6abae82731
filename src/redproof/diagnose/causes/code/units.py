"""Join a delta's hunks into units that make sense alone, and tell each unit's statements."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from redproof.code.statements import Statement, statements_of
from redproof.diagnose.causes.code.delta import ChangedFile, Delta, Difference
from redproof.git.command import Git


@dataclass(eq=False)
class Unit:
    """A difference, with the statements that it changes on each side. Equal only to itself."""

    difference: Difference
    parsed: bool = False
    green: list[Statement] = field(default_factory=list, repr=False)
    red: list[Statement] = field(default_factory=list, repr=False)
    # The line, from 1, on which each scope of the file starts: on the green side, and on the red.
    heads: tuple[dict[str, int], dict[str, int]] = field(default=({}, {}), repr=False)

    @property
    def file(self) -> ChangedFile:
        return self.difference.file

    @property
    def text(self) -> tuple[str, str]:
        """The changed lines on the green side, and on the red."""
        hunks = self.difference.hunks
        green = b"".join(self.file.green[n] for hunk in hunks for n in hunk.old)
        red = b"".join(self.file.red[n] for hunk in hunks for n in hunk.new)
        return green.decode(errors="replace"), red.decode(errors="replace")

    @property
    def line(self) -> int:
        """Where it starts in the red file, from 0."""
        return self.difference.hunks[0].new.start if self.difference.hunks else 0


@dataclass
class FileUnits:
    file: ChangedFile
    units: list[Unit]
    green: list[Statement]  # all of the file's, changed or not
    red: list[Statement]


def units_between(git: Git, green: str, red: str) -> list[Unit]:
    delta = Delta(git, green, red)
    return [unit for file in delta.files for unit in units_of(delta, file).units]


def units_of(delta: Delta, file: ChangedFile, *, parse: bool = True) -> FileUnits:
    differences = delta.files[file]
    green = statements_of(file.change.old_path, b"".join(file.green)) if parse else None
    red = statements_of(file.path, b"".join(file.red)) if parse else None
    if green is None or red is None:
        return FileUnits(file, [Unit(difference) for difference in differences], [], [])
    green_index, red_index = _Index(green), _Index(red)
    heads = _heads(green), _heads(red)
    units: list[Unit] = []
    for difference in differences:
        unit = Unit(difference, parsed=True, heads=heads)
        for hunk in difference.hunks:
            unit.green += green_index.touching(hunk.old)
            unit.red += red_index.touching(hunk.new)
        if units and _share_a_statement(units[-1], unit):
            unit = _joined(units.pop(), unit)
        units.append(unit)
    return FileUnits(file, units, green, red)


def _heads(statements: Sequence[Statement]) -> dict[str, int]:
    heads = {"": 0}
    for statement in statements:
        # The last definition wins, as in Python: overloads come before the real one.
        if statement.role == "function" or statement.scope not in heads:
            heads[statement.scope] = statement.lines.start + 1
    return heads


class _Index:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self._statements = sorted(statements, key=lambda statement: statement.lines.start)
        self._starts = [statement.lines.start for statement in self._statements]

    def touching(self, lines: range) -> Iterator[Statement]:
        """An empty range is a gap between two lines, and touches a statement that spans it."""
        before = bisect_right(self._starts, lines.start) - 1
        first = bisect_left(self._starts, self._starts[before]) if before >= 0 else 0
        for statement in self._statements[
            max(first - 1, 0) : bisect_left(self._starts, lines.stop)
        ]:
            if statement.lines.stop > lines.start:
                yield statement


def _share_a_statement(first: Unit, second: Unit) -> bool:
    return not {*first.green, *first.red}.isdisjoint({*second.green, *second.red})


def _joined(first: Unit, second: Unit) -> Unit:
    hunks = first.difference.hunks + second.difference.hunks
    return Unit(
        Difference(first.file, "lines", hunks),
        parsed=True,
        heads=first.heads,
        green=list(dict.fromkeys(first.green + second.green)),
        red=list(dict.fromkeys(first.red + second.red)),
    )
