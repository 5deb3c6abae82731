"""Linters and formatters that serve several languages, or one that has no ecosystem."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.triage.fallback import Grade, grade
from redproof.triage.finding import LINE, PATH, Finding, Rule, formatter
from redproof.triage.kinds import guess_kind
from redproof.triage.log import Log

_HOOK = re.compile(r"(?P<name>[^.].*?)\.{3,}Failed$")
_NEXT_HOOK = re.compile(r".*(?:\.Passed|\.Failed|\)Skipped)$")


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


RULES = (
    formatter(
        "clang-format",
        "clang-formatted",
        rf"{PATH}:{LINE}:\d+: \w+: code should",
        "clang-format --dry-run {path}",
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
    Rule("codespell", "lint", " ==> ", rf"{PATH}:{LINE}: (?P<message>\S+ ==> .*)"),
)
