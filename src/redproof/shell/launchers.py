"""Programs that start the command in their arguments."""

import re
from collections.abc import Sequence

from redproof.ecosystems.table import gathered

# Programs that run the command in their arguments, and pass the rest on to it.
_LAUNCHERS = re.compile(
    "|".join(["env|exec|time|timeout|nice|xvfb-run|redproof", *gathered("launchers")])
)
_NOT_RUNNING = {"install", "add", "--with", "pip", "sync"}
_LAUNCHING = re.compile(r"-|\d|(run|exec|dlx)$")


def after(words: Sequence[str], program: str) -> int | None:
    """The place after the word that names `program` (a pattern), called directly or launched."""
    called = [at for at, word in enumerate(words) if not re.match(r"\w+=", word)]
    for at in called:
        name = words[at].rpartition("/")[2]
        if re.fullmatch(program, name) and (at == 0 or words[at - 1] not in _NOT_RUNNING):
            return at + 1
        if at == called[0] and not (_LAUNCHERS.fullmatch(name) or name.startswith("$")):
            return None
        if name in ("install", "add"):
            return None
    return None


def launched(words: Sequence[str]) -> Sequence[str]:
    """The command without the variables and launchers before it."""
    is_launching = False
    for at, word in enumerate(words):
        if _LAUNCHERS.fullmatch(word.rpartition("/")[2]):
            is_launching = True
        elif not re.match(r"\w+=", word) and not (is_launching and _LAUNCHING.match(word)):
            return words[at:]
    return ()
