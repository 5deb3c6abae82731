"""Split a shell line into words, operators and redirections, as bash would. Nothing is run."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

MAX_NESTING = 8

_BLANK = re.compile(r"(?:[ \t]|\\\n|\r(?=\n))+")
_REDIRECT = re.compile(r"(\d*+)(<<<|<<-?|<>|>>|[<>]&|>\||[<>](?!\())|&>>?")
_OPERATOR = re.compile(r"&&|\|\||\|&?|[;&\n()]")
_COMMENT = re.compile(r"#[^\n]*")
_ARITHMETIC = re.compile(r"\(\((?:[^()\n;]|\([^()\n]*\))*+\)\)")
_VARIABLE = re.compile(r"\$(?:[A-Za-z_]\w*|[\d@*#?$!-])?")
_SINGLE = re.compile(r"'([^']*)'")
_ESCAPED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_WORD_END = re.compile(r"[ \t\n;&|()]|[<>](?!\()|\r\n|\Z")
_ENDS = {
    "word": _WORD_END,
    "quotes": re.compile('"'),
    "braces": re.compile(r"\}"),
    "document": re.compile(r"\Z"),
}
_TEXT = re.compile(r""".[^\s;&|()<>'"`\\$}]*""", re.DOTALL)


class TooDeep(Exception):
    """The line nests more than MAX_NESTING shells."""


class Unclosed(Exception):
    """A quote or a substitution is never closed."""


class Part(NamedTuple):
    kind: Literal["text", "escaped", "variable", "command"]
    text: str  # for a variable or a command, as written
    quoted: bool = False
    inner: tuple["Token", ...] = ()  # what it runs


@dataclass(frozen=True)
class Word:
    text: str  # without its quotes; variables and wildcards are as written
    start: int
    end: int
    parts: tuple[Part, ...] = field(repr=False)

    @property
    def expands(self) -> bool:
        """Whether it holds a variable or a substitution, so that its value is unknown."""
        return any(part.kind in ("variable", "command") for part in self.parts)


class Operator(NamedTuple):
    text: str
    start: int
    end: int


class Comment(NamedTuple):
    text: str
    start: int
    end: int


@dataclass
class Redirect:
    text: str  # the operator, without its descriptor
    start: int
    end: int
    descriptor: str
    target: Word  # for a here-document, its body


Token = Word | Operator | Comment | Redirect


def tokens(line: str, depth: int = 0) -> list[Token]:
    return _Reader(line).tokens(depth, nested=False)


def unescape(text: str) -> str:
    """As `$'...'`, `echo -e` and `printf` read backslashes."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "xu":
            return chr(int(code[1:], 16))
        return chr(int(code, 8)) if code.isdigit() else {"n": "\n", "t": "\t"}.get(code, code)

    return re.sub(r"""\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|[0-7]{1,3}|[nt\\'"])""", character, text)


def _starts_command(before: Token) -> bool:
    return isinstance(before, Operator) or before.text in ("do", "then", "else", "{")


def _after_backslash(pair: str, within: str) -> str:
    special = {"quotes": '$`\\"', "document": "$`\\"}.get(within)
    if pair == "\\\n":
        return ""
    return pair[-1] if special is None or pair[-1] in special else pair


class Scanner:
    """A place in a line, which moves on as patterns match."""

    def __init__(self, line: str) -> None:
        self._line, self._at = line, 0

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._line, self._at):
            self._at = match.end()
        return match

    def _need(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self._take(pattern):
            return match
        raise Unclosed


class _Reader(Scanner):
    def __init__(self, line: str) -> None:
        super().__init__(line)
        self._documents: list[Redirect] = []  # their bodies start on the next line

    def tokens(self, depth: int, *, nested: bool) -> list[Token]:
        found: list[Token] = []
        brackets = cases = 0
        self._take(_BLANK)
        while self._at < len(self._line):
            token = self._token(depth)
            if isinstance(token, Word) and (not found or _starts_command(found[-1])):
                cases += {"case": 1, "esac": -1}.get(token.text, 0)
            elif isinstance(token, Operator):
                # A pattern of a `case` ends in a bracket that nothing opened.
                brackets += 0 if cases > 0 else {"(": 1, ")": -1}.get(token.text, 0)
                if nested and brackets < 0:
                    return found
                while token.text == "\n" and self._documents:
                    self._document(self._documents.pop(0), depth)
            found.append(token)
            self._take(_BLANK)
        if nested:
            raise Unclosed
        return found

    def _token(self, depth: int) -> Token:
        if match := self._take(_COMMENT):
            return Comment(match[0], *match.span())
        if match := self._take(_ARITHMETIC):
            return Word(match[0], *match.span(), (Part("variable", match[0]),))
        if match := self._take(_REDIRECT):
            self._take(_BLANK)
            target = self._word(depth, "word")
            found = Redirect(match[2] or match[0], match.start(), self._at, match[1] or "", target)
            if found.text in ("<<", "<<-"):
                self._documents.append(found)
            return found
        if match := self._take(_OPERATOR):
            return Operator(match[0], *match.span())
        return self._word(depth, "word")

    def _word(self, depth: int, within: str) -> Word:
        start, parts = self._at, self._parts(depth, within)
        return Word("".join(part.text for part in parts), start, self._at, tuple(parts))

    def _parts(self, depth: int, within: str) -> list[Part]:
        if depth > MAX_NESTING:
            raise TooDeep
        quoted = within in ("quotes", "document")
        parts: list[Part] = []
        while not _ENDS[within].match(self._line, self._at):
            ahead = self._line[self._at : self._at + 2]
            if not ahead:
                raise Unclosed
            if ahead[0] == "\\":
                self._at += len(ahead)
                parts.append(Part("text", _after_backslash(ahead, within), True))
            elif not quoted and (ahead[0] in "'\"" or ahead in ("$'", '$"')):
                parts += self._quoted(depth, ahead)
            elif ahead[0] in "$`" or (within == "word" and ahead in ("<(", ">(")):
                parts.append(self._expansion(depth, ahead, quoted))
            else:
                parts.append(Part("text", self._need(_TEXT)[0], quoted))
        self._at += within in ("quotes", "braces")
        return parts

    def _quoted(self, depth: int, ahead: str) -> list[Part]:
        if ahead[0] == "'":
            return [Part("text", self._need(_SINGLE)[1], True)]
        if ahead == "$'":
            return [Part("escaped", unescape(self._need(_ESCAPED)[1]), True)]
        self._at += ahead.index('"') + 1
        return self._parts(depth, "quotes") or [Part("text", "", True)]

    def _expansion(self, depth: int, ahead: str, quoted: bool) -> Part:
        start = self._at
        inner: list[Token] = []
        kind: Literal["variable", "command"] = "command"
        if ahead[0] == "`":
            inner = tokens(re.sub(r"\\([`$\\])", r"\1", self._need(_BACKTICKS)[1]), depth + 1)
        elif ahead == "${":
            self._at, kind = start + 2, "variable"
            for part in self._parts(depth + 1, "braces"):
                inner += [*part.inner, Operator(";", start, start)] if part.inner else []
        elif ahead[1:] != "(":
            self._take(_VARIABLE)
            kind = "variable"
        elif sum_ := _ARITHMETIC.match(self._line, start + 1):
            self._at, kind = sum_.end(), "variable"
        else:
            self._at += 2
            inner = self.tokens(depth + 1, nested=True)
        return Part(kind, self._line[start : self._at], quoted, tuple(inner))

    def _document(self, redirect: Redirect, depth: int) -> None:
        indent = r"\t*" if redirect.text == "<<-" else ""
        last = re.compile(
            rf"^{indent}{re.escape(redirect.target.text)}\r?(?:\n|\Z|(?=\)))|\Z", re.M
        )
        end = last.search(self._line, self._at)
        assert end
        body, self._at = self._line[self._at : end.start()], end.end()
        if any(part.quoted for part in redirect.target.parts):
            redirect.target = Word(body, 0, len(body), (Part("text", body, True),))
        else:
            redirect.target = _Reader(body)._word(depth + 1, "document")


def shell_line(words: list[str] | None) -> str:
    """What follows `--` on our command line: one word is a shell line, and several a program's."""
    return words[0] if words and len(words) == 1 else shlex.join(words or [])
