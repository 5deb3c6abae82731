"""Linters and formatters that serve several languages, or one that has no ecosystem."""

import re
from collections.abc import Iterator

from redproof.triage.fallback import Grade, grade
from redproof.triage.finding import LINE, PATH, Finding, Rule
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
        said = [line.strip() for line in log.lines[span.start + 2 : span.stop]]
        errors = [line for line in said if grade(line) is Grade.STRONG]
        errors = errors or [line for line in said if line and not line.startswith("- ")]
        yield Finding(
            tool="pre-commit",
            kind=kind if kind in ("format", "type") else "lint",
            index=index,
            span=span,
            message=": ".join([f"The hook {match['name']} failed", *errors[:1]]),
            rule=hook,
            command=("pre-commit", "run", "--all-files", hook),
        )


RULES = (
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
