"""Node's linters, compilers, formatters and installers, and its other test runners."""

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

_STYLISH = re.compile(
    r"(?:##\[\w+\])?\s+(?P<line>\d{1,9}):\d+\s+(?P<level>error|warning|✖)\s+(?P<message>\S.*?)"
    r"(?: {2}(?P<rule>[\w@/-]+))?$"
)
_FILE = re.compile(r"(?P<path>\S.*\.\w+)$")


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


TESTS = (
    Rule(
        "jasmine",
        "test",
        ") ",
        r"\d+\) (?P<test>.+)",
        follows=r"  Message:",
        until=r"\S",
        needs=" specs, ",
        message_at=2,
    ),
    Rule("ava", "test", "[fail]: ", r" +✘ \[fail\]: (?P<test>.+)", limit=1),
    Rule(
        "bun", "test", "(fail) ", r"\(fail\) (?P<test>.+?)(?: \[[\d.]+m?s\])?$", before=12, limit=1
    ),
    Rule(
        "vitest",
        "test",
        "Error",
        r"(?P<message>\w*Error: .*)",
        above=r"⎯+ (?:Unhandled \w+|Uncaught Exception|Error) ⎯",
        until="⎯",
        needs="Unhandled Errors",
    ),
    Rule(
        "deno",
        "test",
        " => ",
        rf"(?P<test>\S.*) => {PATH}:{LINE}:\d+$",
        follows="error: ",
        needs="FAILED | ",
        until="$",
    ),
    Rule(
        "karma",
        "test",
        " FAILED",
        r"(?:Chrom|HeadlessChrom|Firefox|Safari|PhantomJS)[^()]*\([^)]*\) (?P<test>\S.*) FAILED$",
    ),
)

CHECKERS = (
    formatter(
        "prettier",
        "[warn] ",
        r".*?\[warn\] (?P<path>\S+\.\w+)$",
        "npx prettier --check {path}",
        needs="Code style issues",
    ),
    formatter("biome", " format ━", rf"{PATH} format ━", "npx biome format {path}", until=r"\S"),
    Rule(
        "biome", "lint", " ━━━", rf"{PATH}:{LINE}:\d+ (?P<rule>lint/\S+)", until=r"\S", message_at=1
    ),
    Rule(
        "tsc",
        "type",
        "error TS",
        rf"\s*(?:\S+ ){{0,3}}?{PATH}[(:]{LINE}[,:]\d+(?:\):| -) "
        r"error (?P<rule>TS\d+): (?P<message>.*)",
        command="npx tsc --noEmit",
    ),
    Rule(
        "tsc",  # as a bundler passes it on
        "type",
        "Type error: ",
        r"Type error: (?P<message>.*)",
        before=1,
        until=r"[A-Za-z]",
    ),
)

WRAPPERS = (
    Rule(
        "npm",
        "dependency",
        " code E",
        r"npm (?:ERR!|error) code E(?!LIFECYCLE|NOENT|ACCES|JSONPARSE|40[13]|NEEDAUTH|OTP)\w+",
        r"(?!npm (?:ERR!|error))|.*A complete log",
        detail=r"npm (?:ERR!|error) (?!code |errno |syscall )(\w.*)",
    ),
    installer("pnpm", "ERR_PNPM_", r"\W*ERR_PNPM_(?!RECURSIVE|NO_SCRIPT)", "$"),
    installer(
        "yarn",
        "error ",
        r"error (?:Couldn't find (?:package|any versions)|Your lockfile needs|\S+ The engine"
        r"|An unexpected error occurred: \"http)",
    ),
    installer("yarn", " YN00", r"➤ YN00(?:28|35|82|18): "),
    Rule(
        "audit",
        "dependency",
        "# npm audit report",
        "# npm audit report",
        until=r"To address|##\[",
        needs="npm audit fix",
        message_at=1,
    ),
    Rule("webpack", "build", "ERROR in ", rf"ERROR in {PATH}", until="$", message_at=1),
)

COVERAGE = (
    coverage(") not met", 'Jest: ".*" coverage threshold'),
    coverage("does not meet", "ERROR: Coverage for "),
)
