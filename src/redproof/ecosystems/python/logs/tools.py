"""Python's linters, type checkers, formatters and installers."""

import re
from collections.abc import Iterator

from redproof.triage.finding import (
    LINE,
    PATH,
    Finding,
    Rule,
    coverage,
    formatter,
    installer,
)
from redproof.triage.log import Log

_RUFF_HEAD = re.compile(
    r"(?:error\[)?(?P<rule>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+|unformatted)\]?:? "
    r"(?:\[\*\] )?(?P<message>.*)"
)
_ARROW = re.compile(r" *--> (?P<path>\S+\.(?:pyi?|ipynb))(?::cell \d+)?:(?P<line>\d{1,9}):\d+")
_BLANK = re.compile("$")
_PYTHON = r"(?=\S+\.pyi?:)"
_CODED = (
    rf"{_PYTHON}{PATH}:{LINE}:\d+: (?P<rule>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+(?=:)):? "
    r"(?:\[\*\] )?(?P<message>.*)"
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


TESTS = (
    Rule(
        "doctest",
        "test",
        ", in ",
        r'File "(?P<path>[^"]+)", line (?P<line>\d{1,9}), in (?P<test>\S+)$',
        until=r"\*{20}",
        follows="Failed example:",
        needs="Failed example:",
        message_at=2,
    ),
)

CHECKERS = (
    formatter(
        "ruff", "Would reformat: ", r"Would reformat: (?P<path>.+)", "ruff format --check {path}"
    ),
    formatter(
        "ruff", ": unformatted", rf"{PATH}:{LINE}:\d+: unformatted", "ruff format --check {path}"
    ),
    formatter(
        "ruff",
        "--- ",
        r"--- (?P<path>\S+\.pyi?)$",
        "ruff format --diff {path}",
        until=r"--- |(?![ +@-]|$)",
        needs=" would be reformatted",
    ),
    formatter(
        "black", "reformat", r"(?:would reformat|reformatted) (?P<path>.+)", "black --check {path}"
    ),
    formatter(
        "isort", "Imports are incorrectly", rf"ERROR: {PATH} Imports", "isort --check {path}"
    ),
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
        "mypy",
        "type",
        ": error: ",
        rf"(?=\S+\.pyi?:){PATH}:{LINE}:(?:\d+:)? error: (?P<message>.*?)"
        r"(?:  \[(?P<rule>[\w-]+)\])?$",
        command="mypy {path}",
    ),
    Rule(
        "pyright",
        "type",
        " - error: ",
        rf"\s*{PATH}:{LINE}:\d+ - error: (?P<message>.*?)(?: \((?P<rule>report\w+)\))?$",
        until=r"(?!\s{4})",
        command="pyright {path}",
    ),
)

WRAPPERS = (
    installer(
        "pip",
        "ERROR: ",
        r"\s*ERROR: (?:Could not (?:find a version|install|build wheels)|No matching distribution"
        r"|Cannot install|ResolutionImpossible|Failed (?:building wheel|to build)|Package '"
        r"|THESE PACKAGES DO NOT MATCH|Invalid requirement)",
    ),
    installer("uv", "× ", r"\s*× (?:No solution found|Failed to (?:download|build|fetch|resolve))"),
    installer("uv", "error: The lockfile", r"error: The lockfile at"),
    installer("poetry", "solving failed", r".*version solving failed"),
    installer("poetry", "poetry.lock", r"pyproject\.toml changed significantly"),
    installer("conda", "Error", r"\w*(?:PackagesNotFound|Unsatisfiable|CondaHTTP)Error", r"[A-Z]"),
)

COVERAGE = coverage("FAIL Required", "FAIL Required test coverage")
