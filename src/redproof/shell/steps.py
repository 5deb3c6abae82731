"""A shell line as steps, commands and words, each with its place in the line.

Only the plain part of the language is read. Anything cleverer gives None, and is left as it is.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from redproof.shell import words
from redproof.shell.words import Comment, Operator, Redirect, Token, TooDeep, Unclosed, Word

__all__ = ["Step", "Word", "rebuild", "steps"]

_PLAIN_EXPANSION = re.compile(r"""\$\([^()'"`\\]*\)|\$\{[^{}'"`\\]*\}|\$[^({]*""")
_KEYWORDS = {"if", "for", "while", "until", "case", "select", "function", "{", "[[", "!"}


@dataclass(frozen=True)
class Step:
    """A pipeline, or a list with `||` in it, whose parts mean nothing apart."""

    text: str
    start: int
    end: int
    commands: tuple[tuple[Word, ...], ...]  # redirections are left out
    needs_previous: bool  # joined to the step before by `&&`


def steps(command: str) -> list[Step] | None:
    tokens = _tokens(command)
    if tokens is None:
        return None
    found = []
    for group in filter(None, _split(tokens, ";", "\n")):
        whole = any(_is(token, "||") for token in group)
        for number, part in enumerate([group] if whole else _split(group, "&&")):
            simple = _split(part, "&&", "||", "|")
            if not all(simple) or any(each[0].text in _KEYWORDS for each in simple):
                return None
            commands = tuple(
                tuple(token for token in each if isinstance(token, Word)) for each in simple
            )
            start, end = part[0].start, part[-1].end
            found.append(Step(command[start:end], start, end, commands, number > 0))
    return found


def rebuild(every: list[Step], keep: Collection[Step]) -> str:
    """The line that runs only `keep`, each still depending on what it depended on."""
    line, chained = "", True
    for step in every:
        chained = chained and step.needs_previous
        if step in keep:
            line += (" && " if chained else "; ") + step.text if line else step.text
            chained = True
    return line


def _tokens(command: str) -> list[Token] | None:
    try:
        every = words.tokens(command)
    except (TooDeep, Unclosed):
        return None
    tokens: list[Token] = []
    for token in every:
        continued = _is(token, "\n") and bool(tokens) and _is(tokens[-1], "&&", "||", "|")
        if not isinstance(token, Comment) and not continued:
            tokens.append(token)
    return tokens if all(map(_is_plain, tokens)) else None


def _is_plain(token: Token) -> bool:
    if isinstance(token, Redirect):
        is_file = not token.text.startswith(("<<", "<>")) and bool(token.target.parts)
        return is_file and _is_plain(token.target)
    if isinstance(token, Word):
        return all(
            part.kind == "text"
            or (part.kind != "escaped" and _PLAIN_EXPANSION.fullmatch(part.text))
            for part in token.parts
        )
    return _is(token, "&&", "||", "|", ";", "\n")


def _is(token: Token, *operators: str) -> bool:
    return isinstance(token, Operator) and token.text in operators


def _split(tokens: list[Token], *operators: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if _is(token, *operators):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def commands(line: str) -> list[tuple[Word, ...]]:
    return [words for step in steps(line) or () for words in step.commands if words]
