"""What a report says of each test, whatever its format."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Literal

from redproof.model.triage import Kind, Line

MAX_KEPT = 2000  # cases that failed or were retried; any more are only counted
_END_LINES = 30  # kept from each end of a text
_LINE_CHARS = 500

SAYS_NOTHING = re.compile(
    r"\W*(?:(?:test|collection|assertion)? ?(?:fail(?:ed|ure)|error)|test suite failed to run"
    r"|exited with error code \d+|Traceback \(most recent call last\))?\W*",
    re.IGNORECASE,
)

Status = Literal["passed", "failed", "skipped"]


class Text:
    """Both ends of a long text, with the report's line numbers."""

    def __init__(self) -> None:
        self._first: list[Line] = []
        self._last: deque[Line] = deque(maxlen=_END_LINES)
        self._open, self._number = "", 0

    def add(self, number: int, content: str) -> None:
        for index, piece in enumerate(content.split("\n")):
            if index:
                self._end_line()
            if not self._open:
                self._number = number
            self._open += piece[: _LINE_CHARS - len(self._open)]

    def lines(self) -> list[Line]:
        self._end_line()
        return [*self._first, *self._last]

    def _end_line(self) -> None:
        if self._open.strip():
            line = Line(self._number, self._open.rstrip())
            (self._first if len(self._first) < _END_LINES else self._last).append(line)
        self._open = ""


def lines_of(text: str | None, number: int) -> list[Line]:
    """A text that stands on one line of the report, as a JSON string does."""
    whole = Text()
    whole.add(number, text or "")
    return whole.lines()


@dataclass(kw_only=True, slots=True)
class Case:
    """One test. Its texts are as the report has them: nothing is redacted yet."""

    name: str  # as triage prints it; "" for an error outside any test
    status: Status  # an expected failure, such as a `todo`, is skipped
    names: tuple[str, ...] = ()  # its class, package or groups, then its own name, as written
    file: str = ""
    file_line: int | None = None  # where the test starts
    line: int = 1  # of the report
    retried: bool = False  # it ran before, and failed
    group: bool = False  # it failed only because cases inside it did
    kind: Kind = "test"
    error_type: str = ""
    message: str = ""
    body: list[Line] = field(default_factory=list)  # the error in full, or its stack
    output: list[Line] = field(default_factory=list)
    place: tuple[str, int | None] | None = None  # of the error, where the report states it
    command: tuple[str, ...] = ()  # runs it alone again


@dataclass
class ReportFile:
    tool: str
    every_case: bool = False  # otherwise those that simply passed or were skipped are only counted
    cases: list[Case] = field(default_factory=list)
    counts: Counter[Status] = field(default_factory=Counter)
    not_kept: int = 0  # failures
    declared: Line | None = None  # the runner says that the run failed, whatever its cases say
    damage: str = ""  # completes "the report ...": what follows the damage is missing

    def add(self, case: Case) -> None:
        failed = case.status == "failed" and not case.group
        if self.every_case or ((failed or case.retried) and len(self.cases) < MAX_KEPT):
            self.cases.append(case)
        elif failed:
            self.leave_out(case.line)
            return
        self.counts[case.status] += 1

    def leave_out(self, line: int) -> None:
        """Count a failure for which there is no room."""
        self.counts["failed"] += 1
        self.not_kept += 1
        self.declared = self.declared or Line(line, "that a test failed")

    @property
    def failed(self) -> list[Case]:
        return [case for case in self.cases if case.status == "failed" and not case.group]

    @property
    def recovered(self) -> list[Case]:
        return [case for case in self.cases if case.status == "passed" and case.retried]
