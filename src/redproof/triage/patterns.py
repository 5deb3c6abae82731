"""The user's own patterns, from `[triage]` in the settings."""

import re
from collections.abc import Iterator
from functools import lru_cache

from redproof.config import TriageSettings
from redproof.errors import BadInput
from redproof.triage.finding import Finding
from redproof.triage.log import Log

MAX_CHARS = 500  # of a line; Python cannot interrupt a slow pattern, so its input is kept short


def read_patterns(log: Log, settings: TriageSettings) -> Iterator[Finding]:
    for pattern in settings.patterns:
        search = _compiled(pattern.match).search
        for index in log.focused:
            if match := search(log.lines[index], 0, MAX_CHARS):
                found = match.groupdict()
                line = found.get("line") or ""
                yield Finding(
                    tool="",
                    kind=pattern.kind,
                    index=index,
                    span=range(index, index + 1),
                    message=found.get("message") or log.lines[index].strip(),
                    test=found.get("test"),
                    path=found.get("path"),
                    line=int(line) if line.isdecimal() else None,
                    rule=found.get("rule"),
                    transient=pattern.transient,
                )


def is_wanted(line: str, settings: TriageSettings) -> bool:
    return any(_compiled(entry.match).search(line, 0, MAX_CHARS) for entry in settings.patterns)


def is_ignored(line: str, settings: TriageSettings) -> bool:
    return any(_compiled(pattern).search(line, 0, MAX_CHARS) for pattern in settings.ignore)


def check_patterns(settings: TriageSettings) -> None:
    """Refuse a broken pattern at once, even if this log would never reach it."""
    for pattern in (*settings.ignore, *(entry.match for entry in settings.patterns)):
        _compiled(pattern)


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise BadInput(
            f"The [triage] pattern {pattern!r} is not a regular expression: {error}.",
            "Correct it, or put a backslash before each special character.",
        ) from None
    if compiled.search(""):
        raise BadInput(f"The [triage] pattern {pattern!r} matches every line.", "Narrow it.")
    return compiled
