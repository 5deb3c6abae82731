"""Spell a PowerShell line as the POSIX line that has the same effects. Nothing is run."""

import re
import shlex
from typing import NamedTuple

from redproof.agents.guard.cmdlets import as_posix_command
from redproof.shell.words import MAX_NESTING, Scanner, TooDeep, Unclosed

_BLANK = re.compile(r"(?:[^\S\n]|,|`\r?\n|<#.*?#>|#[^\n]*)+", re.DOTALL)
_SEPARATOR = re.compile(r"&&|\|\||[|;\n]")
_REDIRECT = re.compile(r"([\d*]?)(>>?)(&\d)?")
_ASSIGNMENT = re.compile(r"(?:\[[\w.]+\])?\$(\w+:)?(\w+)[ \t]*=[ \t]*")
_HERE = re.compile(r"""@(['"])[ \t]*\r?\n(.*?)\r?\n\1@""", re.DOTALL)
_SINGLE = re.compile(r"'((?:[^']|'')*+)'")
_VARIABLE = re.compile(r"\$(?:\w+:(?=\w))?(\w+)|\$\{(?:\w+:)?(\w+)\}")
_FILE_METHOD = re.compile(r"(?i)\[(?:system\.)?io\.(?:file|directory)\](::\w+)\(")
_WORD_END = re.compile(r"[\s,;|&)}>]|\Z")
_PLAIN = re.compile(r"""[^\s,;|&(){}>'"`$]+|.""", re.DOTALL)
_IN_QUOTES = re.compile(r'[^"`$]+|.', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Word(NamedTuple):
    posix: str
    is_bare: bool  # a statement that opens with any other word only prints its value


def as_posix(line: str, depth: int = 0) -> str:
    """Raises Unclosed or TooDeep."""
    return _Reader(line).statements("", depth)


class _Reader(Scanner):
    def statements(self, closer: str, depth: int) -> str:
        if depth > MAX_NESTING:
            raise TooDeep
        found = []
        while True:
            found.append(self._statement(depth))
            if separator := self._take(_SEPARATOR):
                found.append("|" if separator[0] == "|" else ";")
                continue
            ahead = self._line[self._at : self._at + 1]
            self._at += 1
            if ahead != closer:
                raise Unclosed
            return " ".join(found)

    def _statement(self, depth: int) -> str:
        self._take(_BLANK)
        assigned = self._take(_ASSIGNMENT)
        words: list[_Word] = []
        redirects, blocks, is_call = "", "", False
        while not self._ends_statement():
            if redirect := self._take(_REDIRECT):
                redirects += "" if redirect[3] else self._redirect(redirect, depth)
            elif self._line.startswith(("{", "@{"), self._at):
                self._at = self._line.index("{", self._at) + 1
                blocks += f"; {self.statements('}', depth + 1)}"
            elif self._line[self._at] == "&":
                self._at, is_call = self._at + 1, True
            elif method := self._take(_FILE_METHOD):
                words.append(_Word(method[1], True))
                words += self._arguments(depth + 1)
            else:
                words.append(self._word(depth))
        spelt = [word.posix for word in words]
        is_command = bool(words) and (is_call or words[0].is_bare)
        command = as_posix_command(spelt) if is_command else " ".join(["echo", *spelt])
        command = f"{command if words else ':'}{redirects}"
        if assigned:
            exports = "export " if (assigned[1] or "").lower() == "env:" else ""
            command = f'{exports}{assigned[2]}="$({command})"'
        return command + blocks

    def _ends_statement(self) -> bool:
        self._take(_BLANK)
        ahead = self._line[self._at : self._at + 2]
        return ahead == "&&" or ahead[:1] in ("", "|", ";", "\n", ")", "}")

    def _redirect(self, redirect: re.Match[str], depth: int) -> str:
        self._take(_BLANK)
        return f" {redirect[1].strip('*')}{redirect[2]} {self._word(depth).posix}"

    def _arguments(self, depth: int) -> list[_Word]:
        words = []
        while not self._ends_statement():
            start = self._at
            words.append(self._word(depth))
            self._at += start == self._at
        if not self._line.startswith(")", self._at):
            raise Unclosed
        self._at += 1
        return words

    def _word(self, depth: int) -> _Word:
        start, parts = self._at, []
        while not _WORD_END.match(self._line, self._at):
            ahead = self._line[self._at : self._at + 2]
            if here := self._take(_HERE):
                parts.append(shlex.quote(here[2]))
            elif ahead[0] == "'":
                parts.append(_literal(self._need(_SINGLE)[1].replace("''", "'")))
            elif ahead[0] == '"':
                parts.append(self._quoted(depth))
            elif ahead[0] == "{":
                break
            elif ahead[0] == "(" or ahead == "@(":
                # As in `if(...)`: a bracket starts a word of its own.
                if parts:
                    break
                parts.append(self._substitution(depth))
            else:
                parts.append(self._part(depth, _PLAIN))
        return _Word("".join(parts) or "''", self._line[start : start + 1] not in "'\"$@([")

    def _quoted(self, depth: int) -> str:
        self._at += 1
        parts = []
        while not self._line.startswith('"', self._at) or self._line.startswith('""', self._at):
            if self._line.startswith('""', self._at):
                self._at += 2
                parts.append("'\"'")
            else:
                parts.append(self._part(depth, _IN_QUOTES))
        self._at += 1
        return "".join(parts)

    def _part(self, depth: int, text: re.Pattern[str]) -> str:
        ahead = self._line[self._at : self._at + 2]
        if ahead == "$(":
            return self._substitution(depth)
        if ahead[:1] == "`":
            self._at += len(ahead)
            return shlex.quote(_ESCAPES.get(ahead[1:], ahead[1:]))
        if variable := self._take(_VARIABLE):
            name = variable[1] or variable[2]
            known = {"null": "/dev/null", "pwd": '"${PWD}"', "true": "true", "false": "false"}
            return known.get(name.lower(), f'"${{{name}}}"')
        return _literal(self._need(text)[0])

    def _substitution(self, depth: int) -> str:
        self._at = self._line.index("(", self._at) + 1
        return f'"$( {self.statements(")", depth + 1)} )"'


def _literal(text: str) -> str:
    """A backslash parts folders, except in a record or in several lines of text."""
    return shlex.quote(text if re.search(r'["\n]', text) else text.replace("\\", "/"))
