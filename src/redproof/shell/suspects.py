"""Every command that a line might run. In doubt, text counts as a command."""

import re
from collections.abc import Iterable

from redproof.shell.words import (
    MAX_NESTING,
    Comment,
    Operator,
    Redirect,
    Token,
    TooDeep,
    Unclosed,
    Word,
    tokens,
)

_INTERPRETER = re.compile(r"(ba|z|da|k|fi|a)?sh|eval|ssh|su|watch|env|npx|flock|pwsh|cmd")
_ONLY_PRINT = {"echo", "printf", "grep", "rg", "man", "which"}


def commands(line: str, depth: int = 0) -> list[list[str]]:
    """The words of each command in `line`, also inside `sh -c` and substitutions."""
    if depth > MAX_NESTING:
        raise TooDeep
    try:
        found = tokens(line, depth)
    except Unclosed:  # the line may be from any language
        found = tokens(re.sub(r"`|[$<>]\(|\$\{", ";", re.sub(r"""['"\\]""", "", line)), depth)
    return _commands(found, line, depth)


def _commands(every: Iterable[Token], line: str, depth: int) -> list[list[str]]:
    found: list[list[str]] = []
    simple: list[list[str]] = [[]]
    for token in every:
        if isinstance(token, Operator):
            simple.append([])
        elif isinstance(token, Comment):
            found += commands(token.text.replace("#", " "), depth + 1)
        elif isinstance(token, Redirect) and token.text.startswith("<<"):
            found += commands(token.target.text, depth + 1)
        else:
            word = token if isinstance(token, Word) else token.target
            for part in word.parts:
                found += _commands(part.inner, line, depth + 1) if part.inner else []
            if word is token:
                simple[-1].append("".join("$_" if p.inner else p.text for p in word.parts))
    programs = [word.rpartition("/")[2] for words in simple for word in words]
    interpreted = any(map(_INTERPRETER.fullmatch, programs))
    for words in filter(None, simple):
        if words[0] in _ONLY_PRINT and not interpreted:
            continue
        found.append(words)
        for text in words if interpreted else ():
            if re.search(r"\s", text) and text != line:
                found += commands(text, depth + 1)
    return found
