"""A shell line as steps, commands and words, each with its place in the line.

Only the plain part of the language is read. Anything cleverer gives None, and is left as it is.
"""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

_PLAIN_EXPANSION = r"""\$\([^()'"`\\]*\)|\$\{[^{}'"`\\]*\}|\$(?![({'"])"""
_WORD = rf"""(?:'[^']*'
    | "(?:[^"\\`$]|\\.|{_PLAIN_EXPANSION}|\$(?=['"]))*+"
    | \\. | {_PLAIN_EXPANSION} | [^\s;&|<>()'"`\\$])++"""
_TOKEN = re.compile(
    rf"""(?P<blank>(?:[ \t]|\\\n)+|\#[^\n]*)
    | (?P<redirect>(?:\d*(?:>>|>&|<&|>\||>|<)|&>>?)[ \t]*{_WORD})
    | (?P<operator>&&|\|\||\||;|\n)
    | (?P<word>{_WORD})""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'[^']*'|\\.|"((?:[^"\\]|\\.)*+)\"""", re.DOTALL)
_KEYWORDS = {"if", "for", "while", "until", "case", "select", "function", "{", "[[", "!"}


@dataclass(frozen=True)
class Word:
    text: str  # without its quotes; variables and wildcards are as written
    start: int
    end: int
    expands: bool  # it holds a variable or a substitution, so its value is unknown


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
        whole = any(token[0] == "||" for token in group)
        for number, part in enumerate([group] if whole else _split(group, "&&")):
            simple = _split(part, "&&", "||", "|")
            if not all(simple) or any(each[0][0] in _KEYWORDS for each in simple):
                return None
            commands = tuple(
                tuple(_word(token) for token in each if token.lastgroup == "word")
                for each in simple
            )
            start, end = part[0].start(), part[-1].end()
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


def _tokens(command: str) -> list[re.Match[str]] | None:
    tokens: list[re.Match[str]] = []
    position = 0
    while position < len(command):
        token = _TOKEN.match(command, position)
        if token is None:
            return None
        position = token.end()
        continued = token[0] == "\n" and bool(tokens) and tokens[-1][0] in ("&&", "||", "|")
        if token.lastgroup != "blank" and not continued:
            tokens.append(token)
    return tokens


def _split(tokens: list[re.Match[str]], *operators: str) -> list[list[re.Match[str]]]:
    parts: list[list[re.Match[str]]] = [[]]
    for token in tokens:
        if token[0] in operators:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _word(token: re.Match[str]) -> Word:
    live = _QUOTED.sub(lambda quoted: quoted[1] or "", token[0])
    lexer = shlex.shlex(token[0], posix=True)
    lexer.whitespace, lexer.commenters, lexer.whitespace_split = "", "", True
    return Word("".join(lexer), token.start(), token.end(), "$" in live)
