"""Linters."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.triage.fallback import Grade, grade
from redproof.triage.finding import LINE, PATH, Finding, Rule
from redproof.triage.kinds import guess_kind
from redproof.triage.log import Log

_STYLISH = re.compile(
    r"(?:##\[\w+\])?\s+(?P<line>\d{1,9}):\d+\s+(?P<level>error|warning|✖)\s+(?P<message>\S.*?)"
    r"(?: {2}(?P<rule>[\w@/-]+))?$"
)
_FILE = re.compile(r"(?P<path>\S.*\.\w+)$")
_RUFF_HEAD = re.compile(
    r"(?:error\[)?(?P<rule>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+|unformatted)\]?:? "
    r"(?:\[\*\] )?(?P<message>.*)"
)
_ARROW = re.compile(r" *--> (?P<path>\S+\.(?:pyi?|ipynb))(?::cell \d+)?:(?P<line>\d{1,9}):\d+")
_HOOK = re.compile(r"(?P<name>[^.].*?)\.{3,}Failed$")
_NEXT_HOOK = re.compile(r".*(?:\.Passed|\.Failed|\)Skipped)$")
_BLANK = re.compile("$")
_PYTHON = r"(?=\S+\.pyi?:)"


def read_eslint(log: Log) -> Iterator[Finding]:
    """The default form, which stylelint shares: a file's name, then its findings."""
    levels = ["  error  ", "  ✖  "]
    if log.has("too many warnings"):
        levels.append("  warning  ")
    path, previous = None, 0
    for index in sorted(index for level in levels for index in log.having(level)):
        if match := _STYLISH.match(log.lines[index]):
            head = log.first(_FILE, range(index - 1, max(previous, index - 300) - 1, -1))
            path, previous = head[1]["path"] if head else path, index
            tool = "stylelint" if match["level"] == "✖" else "eslint"
            yield Finding(
                tool=tool,
                kind="format" if match["rule"] == "prettier/prettier" else "lint",
                index=index,
                span=range(index, index + 1),
                message=match["message"].strip(),
                path=path,
                line=int(match["line"]),
                rule=match["rule"],
                command=("npx", tool, path) if path else (),
                also=(head[0],) if head else (),
            )


def read_ruff(log: Log) -> Iterator[Finding]:
    """The full form, in which the place stands below the message."""
    for index, arrow in log.grep("--> ", _ARROW) if log.hints("--> ", _ARROW) else ():
        if index and (head := _RUFF_HEAD.match(log.lines[index - 1])):
            unformatted = head["rule"] == "unformatted"
            yield Finding(
                tool="ruff",
                kind="format" if unformatted else "lint",
                index=index - 1,
                span=range(index - 1, log.until(index, _BLANK, 30)),
                message="would be reformatted" if unformatted else head["message"],
                path=arrow["path"],
                line=int(arrow["line"]),
                rule="format" if unformatted else head["rule"],
                command=("ruff", *(["format", "--check"] if unformatted else ["check"]), arrow[1]),
            )


def read_hooks(log: Log) -> Iterator[Finding]:
    """pre-commit, for hooks whose own output no reader knows."""
    for index, match in log.grep("...Failed", _HOOK):
        span = range(index, log.until(index, _NEXT_HOOK, 400))
        hook = log.text(span[1:2]).removeprefix("- hook id: ")
        kind = guess_kind(command=hook)
        errors = (log.lines[i].strip() for i in span[2:] if grade(log.lines[i]) is Grade.STRONG)
        yield Finding(
            tool="pre-commit",
            kind=kind if kind in ("format", "type") else "lint",
            index=index,
            span=span,
            message=": ".join([f"The hook {match['name']} failed", *islice(errors, 1)]),
            rule=hook,
            command=("pre-commit", "run", "--all-files", hook),
        )


_CODED = (
    rf"{_PYTHON}{PATH}:{LINE}:\d+: (?P<rule>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+(?=:)):? "
    r"(?:\[\*\] )?(?P<message>.*)"
)

RULES = (
    Rule(
        "pylint",
        "lint",
        ".py:",
        rf"{PATH}:{LINE}:\d+: (?P<rule>[CRWEF]\d{{4}}): (?P<message>.*)",
        command="pylint {path}",
    ),
    Rule("ruff", "lint", ".py", _CODED, needs="Found ", command="ruff check {path}"),
    Rule("flake8", "lint", ".py:", _CODED, command="flake8 {path}"),
    Rule(
        "golangci-lint",
        "lint",
        ".go:",
        rf"{PATH}:{LINE}(?::\d+)?: (?P<message>.*) \((?P<rule>[a-z][a-z0-9_]+)\)$",
        command="golangci-lint run",
    ),
    Rule(
        "rubocop",
        "lint",
        ".rb:",
        rf"{PATH}:{LINE}:\d+: [CWEF]: (?:\[Correctable\] )?(?P<rule>\w+/\w+): (?P<message>.*)",
        until=r"\S+:\d+:\d+: |$",
        command="rubocop {path}",
    ),
    Rule(
        "shellcheck",
        "lint",
        " SC",
        r"\s*\^-*\^? (?P<rule>SC\d+)(?: \(\w+\))?: (?P<message>.*)",
        before=2,
    ),
    Rule(
        "markdownlint",
        "lint",
        " MD0",
        rf"{PATH}: ?{LINE}[:\d]* (?:error )?(?P<rule>MD\d+)\S* (?P<message>.*)",
    ),
    Rule(
        "biome", "lint", " ━━━", rf"{PATH}:{LINE}:\d+ (?P<rule>lint/\S+)", until=r"\S", message_at=1
    ),
    Rule("codespell", "lint", " ==> ", rf"{PATH}:{LINE}: (?P<message>\S+ ==> .*)"),
)
