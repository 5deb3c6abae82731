"""What every test runner can tell us, and how its command is changed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

from redproof.shell.steps import Word

Status = Literal["passed", "failed", "skipped", "unfinished"]


@dataclass(frozen=True)
class Result:
    names: tuple[str, ...]  # the groups around the test, then its own name
    status: Status
    file: str = ""
    group: bool = False  # a suite, reported beside the tests in it
    skipped_subtests: int = field(default=0, compare=False)
    source: str = field(default="", compare=False)  # its file, where only a failure says that

    @property
    def id(self) -> str:
        return " > ".join(filter(None, (self.file, *self.names)))

    @property
    def spellings(self) -> set[str]:
        """What others may call it: its name with or without its file and outer groups."""
        parts = (self.file, *self.names)
        return {spelling(" ".join(parts[skip:])) for skip in range(len(parts))}


def spelling(name: str) -> str:
    return " ".join(word for word in name.split() if word not in (">", "›"))


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )


@dataclass(frozen=True, kw_only=True)
class Report:
    """One runner's account of a run."""

    runner: str
    tally: Tally | None  # None: it started and never reached its summary
    results: tuple[Result, ...] = ()  # those that it named, in the order that they ran
    broken: tuple[str, ...] = ()  # files, packages and hooks that failed before their tests ran
    unit: Literal["tests", "packages"] = "tests"  # what the tally counts
    targets: tuple[str, ...] | None = None  # the arguments that it took for paths, if it told us
    switches: tuple[str, ...] = ()  # what would make it run every test, serially and unshuffled
    verbose: str = ""  # the option that makes it name every test
    counts_only: bool = False  # it names the tests that pass only in a narrowed run

    def called(self, name: str) -> list[Result]:
        found = self._index.get(spelling(name), [])
        return [result for result in found if result.id == name] or found

    @cached_property
    def _index(self) -> dict[str, list[Result]]:
        index: dict[str, list[Result]] = {}
        for result in self.results:
            for name in result.spellings:
                index.setdefault(name, []).append(result)
        return index

    @cached_property
    def names_passes(self) -> bool:
        """Whether a test that is not named can be taken not to have passed."""
        named = sum(result.status == "passed" for result in self.results)
        return self.tally is not None and named >= self.tally.passed


@dataclass(frozen=True, kw_only=True)
class ArgumentEdit:
    """A change to a runner's arguments."""

    drop: Sequence[Word] = ()
    first: Sequence[str] = ()
    last: Sequence[str] = ()
    variable: str = ""  # NAME=value, put before the command


class Runner(Protocol):
    NAME: str

    def read(self, text: str) -> Report | None:
        """Its account, or None if `text` holds none of its output."""

    def find(self, words: Sequence[str]) -> int | None:
        """Where its arguments start, or None if the command does not call it."""

    def select(
        self, arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
    ) -> ArgumentEdit | None:
        """What makes it run only `tests` (if `ordered`, in their order), or None if nothing can."""


def cannot_select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    return None


def option(arguments: Sequence[Word], *names: str) -> list[Word]:
    """Every use of an option that takes a value, with the value."""
    found: list[Word] = []
    for at, word in enumerate(arguments):
        if word.text in names:
            found += arguments[at : at + 2]
        elif word.text.partition("=")[0] in names:
            found.append(word)
    return found


def operands(arguments: Sequence[Word], flags: str) -> list[Word]:
    """The words that are surely no option's value. `flags` matches options that take none."""
    found, free = [], True
    for word in arguments:
        if word.text.startswith("-"):
            free = "=" in word.text or re.fullmatch(flags, word.text) is not None
        elif free:
            found.append(word)
    return found


def counted(lines: Iterable[str], *labels: str) -> int:
    """The sum of each `3 label` in the lines."""
    pattern = re.compile(rf"(?<![\w.])(\d+) (?:{'|'.join(labels)})\b")
    return sum(int(number) for line in lines for number in pattern.findall(line))


def labelled(lines: Iterable[str], *labels: str) -> int:
    """The sum of each `label: 3` in the lines."""
    pattern = re.compile(rf"\b(?:{'|'.join(labels)}): +(\d+)")
    return sum(int(number) for line in lines for number in pattern.findall(line))


def any_of(names: Iterable[str]) -> str:
    """A pattern for exactly these names, which JavaScript and Go read alike."""
    escaped = [re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in dict.fromkeys(names)]
    return f"^{escaped[0]}$" if len(escaped) == 1 else f"^({'|'.join(escaped)})$"


def merged(listed: list[Result], failed: list[Result]) -> tuple[Result, ...]:
    """The listed tests, then the failed ones that only the details of their errors name."""
    known = set(listed)
    return (*listed, *(result for result in dict.fromkeys(failed) if result not in known))


def keeps_order(tests: Sequence[Result], report: Report) -> bool:
    """Whether picking `tests` out of the run leaves them in their order."""
    ran = iter(report.results)
    return all(test in ran for test in tests)


class OpenGroups:
    """The groups that are open, in output that nests by indenting."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def around(self, indent: str) -> tuple[str, ...]:
        self._open = [entry for entry in self._open if entry[0] < len(indent)]
        return tuple(name for _, name in self._open)

    def enter(self, indent: str, name: str) -> None:
        self.around(indent)
        self._open.append((len(indent), name))
