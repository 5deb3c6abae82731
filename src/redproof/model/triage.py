"""What a log says."""

from typing import Literal

import msgspec

Kind = Literal[
    "test",
    "build",
    "lint",
    "type",
    "format",
    "dependency",
    "infrastructure",
    "config",
    "other",
    "none",
]


class Line(msgspec.Struct, frozen=True):
    line: int
    text: str


class Failure(msgspec.Struct, frozen=True, kw_only=True):
    """One thing that went wrong: a failing test, a compiler error, a broken rule."""

    tool: str  # "" when no known tool printed it
    message: str  # the error itself, on one line
    signature: str  # of this failure alone; the same across runs, folders and moved lines
    test: str | None = None  # as its runner spells it
    path: str | None = None
    line: int | None = None
    rule: str | None = None  # a linter's or compiler's code; "format" for a formatter
    kind: Kind = "other"


class Triage(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    kind: Kind
    transient: bool
    summary: str
    tests: tuple[str, ...]
    excerpt: tuple[Line, ...]
    signature: str
    failures: tuple[Failure, ...] = ()
    reproduce: str | None = None  # a shell line, where one can be told; never run by triage
    diagnose: str | None = None  # for a run's address, the command that replays it
    cut_off: bool = False  # the log stops before the job did
    unread: tuple[str, ...] = ()  # the members of an archive that were not read
