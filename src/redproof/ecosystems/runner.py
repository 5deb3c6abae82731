"""What every test runner can tell us, and how its command is changed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

from redproof.ecosystems.site import Site
from redproof.model.triage import Failure
from redproof.shell.edits import ArgumentEdit
from redproof.shell.words import Word
from redproof.spool import spooled

Status = Literal["passed", "failed", "skipped", "unfinished"]
FAILING: tuple[Status, ...] = ("failed", "unfinished")


@dataclass(frozen=True, slots=True)
class Result:
    names: tuple[str, ...]  # the groups around the test, then its own name
    status: Status
    file: str = ""
    group: bool = False  # a suite, reported beside the tests in it
    # Checks within it that have a verdict each, but cannot be run alone.
    subtests: tuple[tuple[str, Status], ...] = field(default=(), compare=False)
    source: str = field(default="", compare=False)  # what `select` needs to find it, such as a file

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

    @classmethod
    def of(cls, statuses: Iterable[Status]) -> "Tally":
        seen = list(statuses)
        return cls(seen.count("passed"), seen.count("failed"), seen.count("skipped"))

    @property
    def ran(self) -> int:
        return self.passed + self.failed

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )


@dataclass(frozen=True)
class Error:
    """A failure at full length, as a runner recorded it."""

    failure: Failure
    raised: str = spooled()  # the exception
    printed: str = spooled()  # its traceback and the test's output, where the runner keeps them
    subtest: str = ""
    message: str = ""  # as recorded, where `failure` is what triage read of it in the output


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    """One runner's account of a run."""

    runner: str
    tally: Tally | None  # None: it started and never reached its summary
    results: tuple[Result, ...] = ()  # those that it named, in the order that they ran
    broken: tuple[str, ...] = ()  # files, packages and hooks that failed before their tests ran
    broke_late: bool = False  # or rather, each of them failed after its tests
    errors: tuple[Error, ...] = ()
    # Results from its files, where those spell a test differently from its output.
    filed: Mapping[str, Status] = field(default_factory=dict)
    unit: Literal["tests", "packages"] = "tests"  # what the tally counts
    folder: str | None = None  # where it ran, from the root, if it told us
    targets: tuple[str, ...] | None = None  # the arguments that it took for paths, if it told us
    switches: tuple[str, ...] = ()  # what would make it run every test, serially and in this order
    task: str = ""  # the part of a build that ran the failing tests
    programs: Mapping[str, str] = field(default_factory=dict)  # the one that each test started
    stopped_at_failure: bool = False  # so its tally may count only some of the tests
    counts_only: bool = False  # it names the tests that pass only in a narrowed run

    def called(self, name: str) -> list[Result]:
        found = _index(self).get(spelling(name), [])
        return [result for result in found if result.id == name] or found

    @cached_property
    def names_passes(self) -> bool:
        """Whether a test that is not named can be taken not to have passed."""
        named = sum(result.status == "passed" for result in self.results)
        return self.tally is not None and self.unit == "tests" and named >= self.tally.passed


@lru_cache(maxsize=16)  # it is several times the size of its report
def _index(report: Report) -> dict[str, list[Result]]:
    index: dict[str, list[Result]] = {}
    for result in report.results:
        for name in result.spellings:
            index.setdefault(name, []).append(result)
    return index


@dataclass(frozen=True)
class FailedCall:
    """A call of a runner in the user's own tree, in which tests failed."""

    words: Sequence[str]
    env: Mapping[str, str]
    output: str
    report: Report
    site: Site

    def files(self, name: str) -> list[str]:
        """The project's, whose name matches this pattern."""
        return [path for path in self.site.files if re.fullmatch(name, path.rpartition("/")[2])]

    def is_told(self, pattern: str, *, variable: str = "", files: str = "") -> bool:
        """Whether an option is in its words, in that variable, or in files with such a name."""
        texts = (*self.words, self.env.get(variable, ""), *map(self.site.read, self.files(files)))
        return any(re.search(pattern, text) for text in texts)


STOPS = "it stops at a failure, so later tests may not have run"
CRASHED = "a test crashed"

Selector = Callable[[Sequence[Word], Sequence[Result], Report, bool], ArgumentEdit | None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Runner:
    name: str
    # Its account in a run's output, or None if there is none.
    read: Callable[[str], Report | None]
    # Where its arguments start, or None if the command does not call it.
    find: Callable[[Sequence[str]], int | None] = lambda words: None

    # Before a run: changes to the variables, which make it record each test.
    attach: Callable[[Site, Mapping[str, str]], Mapping[str, str]] = lambda site, env: {}
    # After it: its accounts from what it recorded, given the one in its output. None: that one.
    collect: Callable[[Site, Report | None], list[Report] | None] = lambda site, read: None
    # The tools whose findings in the output give way to the errors that it recorded.
    replaces: tuple[str, ...] = ()

    # What makes it run only these tests (if the flag is set, in their order), if anything can.
    select: Selector = lambda arguments, tests, report, ordered: None
    # The line, changed to build only what these tests need, if it can be.
    build_less: Callable[[str, Sequence[Result], Report], str | None] = lambda *_: None
    # What makes it name the tests that pass.
    name_all: Callable[[Sequence[Word]], ArgumentEdit] | None = None
    # A variable that it takes these arguments from, whatever starts it, and the value.
    as_variable: Callable[[Sequence[str]], tuple[str, str]] | None = None

    # For `redproof run`. Whether these words start it and nothing else, though `find` finds none.
    is_itself: Callable[[Sequence[str], Site, str], bool] = lambda words, site, output: False
    # What its failed tests kept it from doing, or how it broke, where its report does not show it.
    why_partial: Callable[[FailedCall], str | None] = lambda call: None
    # What to add to these variables, so that it runs a test that it remembers as passed.
    uncached: Mapping[str, str] = field(default_factory=dict)

    options_come_first: bool = False  # after a path, it would take an option for another
    groups_only_sum_up: bool = False  # a failed group's message is merely what it last logged
    may_name_only_failures: bool = False  # among the checks within a test
    names_by_file: bool = False  # its tests' names start with the file that they are in
    names_are_unique: bool = False  # so results that share a name are repeats of one test
    # Whether it prints no tally when it passes, given its output.
    passes_silently: Callable[[str], bool] = lambda text: False
    # Whether running no test is right, given the red run's failures and its output now.
    may_have_no_tests: Callable[[Sequence[Failure], str], bool] = lambda failures, text: False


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
    escaped = [literal(name) for name in dict.fromkeys(names)]
    return f"^{escaped[0]}$" if len(escaped) == 1 else f"^({'|'.join(escaped)})$"


def literal(name: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name)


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
