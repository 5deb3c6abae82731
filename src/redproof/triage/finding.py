"""What a tool's reader reports, and the table entry that suffices for most tools."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from redproof.model.triage import Kind
from redproof.triage.log import Log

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
    secondary: bool = False  # counts only if nothing more exact is found: "make: *** Error 2"


Reader = Callable[[Log], Iterator[Finding]]


@dataclass(frozen=True, slots=True)
class Rule:
    """A tool whose error is one recognisable line, perhaps with some lines after it.

    `pattern` must match from the start of a line that contains `literal`. Its groups `test`,
    `path`, `line`, `rule` and `message` fill the finding. Without `message`, that is the line,
    or for a test the lines below it.
    """

    tool: str
    kind: Kind
    literal: str
    pattern: str
    until: str = r"\S|$"  # the first line that no longer belongs to it
    before: int = 0
    limit: int = 30
    needs: str = ""  # text that the log must also contain
    command: str = ""  # words, which may name the groups: "rspec {path}:{line}"
    secondary: bool = False

    def __call__(self, log: Log) -> Iterator[Finding]:
        if (self.needs and not log.has(self.needs)) or not log.has(self.literal):
            return
        for index, match in log.grep(self.literal, compiled(self.pattern)):
            found = {name: text.strip() for name, text in match.groupdict().items() if text}
            end = log.until(index, compiled(self.until), self.limit)
            below = log.text(range(index + 1, end), 1) if "test" in found else ""
            yield Finding(
                tool=self.tool,
                kind=self.kind,
                index=index,
                span=range(max(index - self.before, 0), end),
                message=found.get("message") or below or log.lines[index].strip(),
                test=found.get("test"),
                path=found.get("path"),
                line=int(found["line"]) if "line" in found else None,
                rule=found.get("rule"),
                command=self._command(found),
                secondary=self.secondary,
            )

    def _command(self, found: dict[str, str]) -> tuple[str, ...]:
        try:
            return tuple(word.format_map(found) for word in self.command.split())
        except KeyError:
            return ()


def place(log: Log, pattern: re.Pattern[str], span: range) -> tuple[str | None, int | None]:
    """The first file and line in `span`, from the groups `path` and `line`."""
    found = log.first(pattern, span)
    return (found[1]["path"], int(found[1]["line"])) if found else (None, None)
