"""Count an edit's lines, which also sees the changes that are too large to be fixes."""

import re
from collections import Counter

from redproof.agents.shape.fragments import Version

# What others can use: a public definition, or a field of settings.
_EXPORT = r"export |pub |public |func (?:\(.*?\) )?[A-Z]|type [A-Z]|class |[A-Z]\w* +\S+ +`|\w+\?: "
_MAX_LINES = 2000


def tally(versions: list[Version], written: object) -> dict[str, int]:
    """`written` is the text of a Write, which made a new file if there are no versions."""
    is_new = not versions and isinstance(written, str)
    added: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    for version in [Version("", str(written))] if is_new else versions:
        old, new = (Counter(text.split("\n")) for text in (version.before, version.after))
        added += new - old
        removed += old - new
    exports = _exports(added) - _exports(removed)
    return {
        "added": added.total(),
        "removed": removed.total(),
        "exports": exports,
        "new_files": is_new,
    }


def _exports(lines: Counter[str]) -> int:
    return sum(bool(re.match(_EXPORT, line.lstrip()[:200])) for line in list(lines)[:_MAX_LINES])
