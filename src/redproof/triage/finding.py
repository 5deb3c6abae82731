"""What a tool's reader reports, and the table entry that suffices for most tools."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from redproof.model.triage import Kind
from redproof.triage.cues import holds_cue
from redproof.triage.log import Log

PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:()]+)"
LINE = r"(?P<line>\d{1,9})"
DIFF_END = r"(?![ +@-]|$)"

_STACK_OR_SOURCE = re.compile(
    r"(?:\[\w+\])?\s*+(?:at \S|>? *\d* ?[|│]|\S+\(\w+\.\w+:\d+\)$|\[  FAILED  \]|[-=─━]{8}"
    r"|(?i:stack ?(?:trace)?:|call (?:log|stack)|backtrace|attachment ))"
)

compiled = cache(re.compile)  # a tool's patterns are compiled only if a log mentions the tool


@dataclass(slots=True, kw_only=True)
class Finding:
    tool: str
    kind: Kind
    index: int  # the line that states the error
    span: range  # the lines that belong to it
    message: str
    test: str | None = None
    path: str | None = None
    line: int | None = None
    rule: str | None = None
    command: tuple[str, ...] = ()  # runs this alone again
    essence: str | None = None  # what is signed, where the message varies with the tool's options
    also: tuple[int, ...] = ()  # lines elsewhere that name it, such as a closing summary
    transient: bool | None = None  # None: the message decides
    aftermath: bool = False  # of clean-up after a test that had failed: it is listed last
    printed: range = range(0)  # what the test printed: another runner's failures there are none


def excused(tool: str, span: range) -> Finding:
    """Lines that read like a failure, and that their runner does not count as one."""
    return Finding(tool=tool, kind="none", index=span.start, span=span, message="")


Reader = Callable[[Log], Iterator[Finding]]


@dataclass(frozen=True, kw_only=True)
class Readers:
    """Readers by when they are asked. Where two claim one line, the first wins."""

    tests: tuple[Reader, ...] = ()
    checkers: tuple[Reader, ...] = ()  # compilers, linters and formatters
    last_resorts: tuple[Reader, ...] = ()  # asked only if those above find nothing
    # Asked last: tools that pass on another's failure, and tracebacks, which passing programs
    # print too. An installer is one, since a compiler's error inside it says more.
    wrappers: tuple[Reader, ...] = ()


@dataclass(frozen=True, slots=True)
class Rule:
    """A tool whose error is one recognisable line, perhaps with some lines around it.

    `pattern` must match from the start of a line that contains `literal`. Its groups `test`,
    `path`, `line`, `rule` and `message` fill the finding. The rule is tried only if one of the
    log's likely lines contains `needs`, or failing that is itself a match.
    """

    tool: str
    kind: Kind
    literal: str
    pattern: str
    until: str = r"\S|$"  # the first line that no longer belongs to it
    limit: int = 30
    before: int = 0  # how many lines above belong to it
    opens: str = ""  # or the line above with which it begins
    follows: str = ""  # what the next line must match
    above: str = ""  # what the previous line must match
    needs: str = ""
    command: str = ""  # words, which may name the groups: "rspec {path}:{line}"
    rule: str | None = None
    message: str = ""
    detail: str = ""  # a line below whose first group completes the message
    message_at: int = 0  # without a message group: this many lines into it. For a test, 1

    def __call__(self, log: Log) -> Iterator[Finding]:
        if not log.has(self.needs or self.literal):
            return
        pattern = compiled(self.pattern)
        if not (self.needs or holds_cue(self.literal) or log.hints(self.literal, pattern)):
            return
        for index, match in log.grep(self.literal, pattern):
            if self.follows and not log.first(compiled(self.follows), range(index + 1, index + 2)):
                continue
            if self.above and not log.first(compiled(self.above), range(index - 1, index)):
                continue
            found = {name: text.strip() for name, text in match.groupdict().items() if text}
            span = self._span(log, index)
            skipped = self.message_at or "test" in found
            below = _error_below(log, span[skipped:]) if skipped else ""
            message = found.get("message") or self.message or below or log.lines[index].strip()
            if self.detail and (detail := log.first(compiled(self.detail), span[1:])):
                message += f": {detail[1][1].strip()}"
            yield Finding(
                tool=self.tool,
                kind=self.kind,
                index=index,
                span=span,
                message=message,
                test=found.get("test"),
                path=found.get("path"),
                line=int(found["line"]) if "line" in found else None,
                rule=found.get("rule", self.rule),
                command=self._command(found),
            )

    def _span(self, log: Log, index: int) -> range:
        start = max(index - self.before, 0)
        if self.opens and (top := log.first(compiled(self.opens), range(index, index - 200, -1))):
            start = top[0]
        return range(start, log.until(index, compiled(self.until), self.limit))

    def _command(self, found: dict[str, str]) -> tuple[str, ...]:
        try:
            return tuple(word.format_map(found) for word in self.command.split())
        except KeyError:
            return ()


def _error_below(log: Log, span: range) -> str:
    """Up to its stack or source. A first line alone is often stock: "Values differ"."""
    start = next((index for index in span if log.lines[index].strip()), span.stop)
    stack = log.first(_STACK_OR_SOURCE, range(start + 1, span.stop))
    return log.text(range(start, stack[0] if stack else span.stop))


def formatter(
    tool: str, literal: str, pattern: str, command: str, until: str = "", needs: str = ""
) -> Rule:
    """A formatter in its checking mode."""
    return Rule(
        tool,
        "format",
        literal,
        pattern,
        until=until,
        needs=needs,
        command=command,
        rule="format",
        message="would be reformatted",
    )


def installer(tool: str, literal: str, pattern: str, until: str = r"\S|$") -> Rule:
    return Rule(tool, "dependency", literal, pattern, until=until)


def coverage(literal: str, pattern: str) -> Rule:
    """A threshold that was missed."""
    return Rule("coverage", "test", literal, rf"\W*(?P<message>{pattern}.*)")


def place(log: Log, pattern: re.Pattern[str], span: range) -> tuple[str | None, int | None]:
    """The first file and line in `span`, from the groups `path` and `line`."""
    found = log.first(pattern, span)
    return (found[1]["path"], int(found[1]["line"])) if found else (None, None)
