"""Change one command's arguments, and leave the rest of its line as it was typed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from redproof.shell.words import Word


@dataclass(frozen=True, kw_only=True)
class ArgumentEdit:
    drop: Sequence[Word] = ()
    first: Sequence[str] = ()
    last: Sequence[str] = ()
    variable: str = ""  # NAME=value, put before the command


def edited(line: str, words: Sequence[Word], at: int, edit: ArgumentEdit) -> str:
    """`words` are a command of the line, whose arguments start at `at`."""
    changes = [(len(line[: word.start].rstrip(" \t")), word.end, "") for word in set(edit.drop)]
    for word, added in ((words[at - 1], edit.first), (words[-1], edit.last)):
        changes.append((word.end, word.end, "".join(f" {shlex.quote(each)}" for each in added)))
    if edit.variable:
        changes.append((words[0].start, words[0].start, f"{edit.variable} "))
    result, position = "", 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        result += line[position:start] + text
        position = end
    return result + line[position:]


def spelled(line: str, words: Sequence[Word]) -> str:
    """These words as they were typed."""
    return " ".join(line[word.start : word.end] for word in words)


def extending(name: str, value: str) -> str:
    """An assignment that adds to what a variable already holds."""
    escaped = re.sub(r'[\\"$`]', r"\\\g<0>", value)
    return f'{name}="${{{name}-}} {escaped}"'


def option(arguments: Sequence[Word], *names: str) -> list[Word]:
    """Every use of an option that takes a value, with the value."""
    found: list[Word] = []
    for at, word in enumerate(arguments):
        if word.text in names:
            found += arguments[at : at + 2]
        elif word.text.partition("=")[0] in names:
            found.append(word)
    return found


def values(arguments: Sequence[Word], *names: str) -> list[str]:
    """What an option is given."""
    texts = [word.text for word in option(arguments, *names) if word.text not in names]
    return [text.partition("=")[2] if text.startswith("-") else text for text in texts]


def switch(arguments: Sequence[Word], *names: str) -> list[Word]:
    """Every use of an option that takes no value."""
    return [word for word in arguments if word.text in names]


def operands(arguments: Sequence[Word], flags: str) -> list[Word]:
    """The words that are surely no option's value. `flags` matches options that take none."""
    found, free = [], True
    for word in arguments:
        if word.text.startswith("-"):
            free = "=" in word.text or re.fullmatch(flags, word.text) is not None
        elif free:
            found.append(word)
    return found
