"""Follow a shell line's folders, variables, pipes and wrappers, and show each call to a judge."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product, takewhile
from typing import Protocol

from redproof.agents.guard import finding, wrappers
from redproof.agents.guard.calls import MAX_INPUT_BYTES, MAX_PATHS, UNKNOWN, Call, Files, Write
from redproof.agents.guard.printed import printed
from redproof.agents.guard.programs import only_handles_text
from redproof.agents.guard.project import GuardedProject
from redproof.agents.guard.wrappers import ASSIGNMENT
from redproof.shell.words import (
    MAX_NESTING,
    Operator,
    Part,
    Redirect,
    Token,
    TooDeep,
    Unclosed,
    Word,
    tokens,
)

_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "coproc"}
_BUILTINS = {"", "cd", "pushd", "popd", "for", "case", "export", "declare", "local", "readonly"}
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^$`]*)|:?\?.*)?\}")


class Judge(Protocol):
    """Each method raises Denied, or returns."""

    project: GuardedProject
    files: Files

    def call(self, call: Call) -> None: ...

    def write(self, write: Write) -> None: ...


@dataclass
class Shell:
    """Every branch is taken, and a loop's variable holds all its values at once."""

    judge: Judge
    folder: str
    variables: dict[str, list[str]] = field(default_factory=dict)
    depth: int = 0

    def run(self, every: Sequence[Token], stdin: str = UNKNOWN) -> str:
        """Returns what the line prints."""
        outer: list[str] = []
        command: list[Token] = []
        output, piped = "", stdin
        for token in (*every, Operator(";", 0, 0)):
            if not isinstance(token, Operator):
                command += [token] if isinstance(token, Word | Redirect) else []
                continue
            if command:
                text = self._command(command, piped)
                is_pipe = token.text in ("|", "|&")
                output, piped = (output, text) if is_pipe else (output + text, stdin)
                command = []
            if token.text == "(":
                outer.append(self.folder)
            elif token.text == ")" and outer:
                self.folder = outer.pop()
        return output

    def _command(self, command: list[Token], stdin: str) -> str:
        written = [token for token in command if isinstance(token, Word)]
        while written and written[0].text in (*_KEYWORDS, "function"):
            written = written[2 if written[0].text == "function" else 1 :]
        leading = list(takewhile(lambda word: ASSIGNMENT.fullmatch(word.text), written))
        assigned = [value for word in leading for value in self._values(word)]
        words = [value for word in written[len(leading) :] for value in self._fields(word)]
        call = Call(words, self.folder, stdin, assigned, self.judge.files)
        redirects = [(r, self._values(r.target)) for r in command if isinstance(r, Redirect)]
        for redirect, targets in redirects:
            if redirect.text in ("<", "<<", "<<-", "<<<"):
                text = call.read(targets[0]) if redirect.text == "<" else "".join(targets)
                call = replace(call, stdin=text + "\n" * (redirect.text == "<<<"))
        output = self._builtin(call) if call.program in _BUILTINS else self._call(call)
        for redirect, targets in redirects:
            if ">" in redirect.text and not re.fullmatch(r"\d+|-", targets[0]):
                text = output if redirect.descriptor in ("", "1") else UNKNOWN
                appends = ">>" in redirect.text
                for path in call.paths(targets):
                    self.judge.write(Write(path, "append" if appends else "replace", text))
        return output

    def _builtin(self, call: Call) -> str:
        operands = [word for word in call.words[1:] if word == "-" or not word.startswith("-")]
        if call.program in ("cd", "pushd", "popd"):
            back = call.program == "popd" or operands == ["-"]
            target = self._variable("OLDPWD")[0] if back else (operands or ["~"])[0]
            self.variables["OLDPWD"] = [self.folder]
            self.folder = os.path.normpath(call.path(target))
            return ""
        if call.program == "for" and operands:
            self.variables[operands[0]] = operands[2:] or [UNKNOWN]
        elif call.program != "case":
            self._assign([*call.around, *operands])
            if call.program == "export":  # a later program will read it
                self.judge.call(call)
        return UNKNOWN

    def _assign(self, words: Sequence[str]) -> None:
        given: dict[str, list[str]] = {}
        for match in filter(None, map(ASSIGNMENT.fullmatch, words)):
            given.setdefault(match[1], []).append(UNKNOWN if match[2] else match[3])
        self.variables |= given

    def _call(self, call: Call) -> str:
        while inner := wrappers.unwrap(call):
            call = inner
        if (line := wrappers.inner_line(call)) is not None:
            # The line is judged as a line; here, only what stands around it.
            rest = [word for word in call.words if word not in line or " " not in word]
            is_all_line = call.program in ("eval", "pwsh", "powershell", "cmd")
            self.judge.call(replace(call, words=rest[:1] if is_all_line else rest))
            shell = self._subshell(call.folder)
            shell._assign(call.around)
            return shell.run(
                tokens(line, shell.depth), UNKNOWN if line == call.stdin else call.stdin
            )
        self.judge.call(call)
        if call.program == "find":
            for action in finding.actions(call, self.judge.project):
                self._subshell(call.folder)._call(action)
            return "\n".join([*finding.found(call, self.judge.project), UNKNOWN])
        if not only_handles_text(call) and (line := wrappers.line_after_dashes(call)):
            shell = self._subshell(call.folder)
            with suppress(Unclosed):  # then it was prose, and no command
                shell.run(tokens(line, shell.depth))
        return printed(call)

    def _subshell(self, folder: str) -> "Shell":
        if self.depth >= MAX_NESTING:
            raise TooDeep
        return Shell(self.judge, folder, dict(self.variables), self.depth + 1)

    def _fields(self, word: Word) -> list[str]:
        values = self._values(word)
        splits = word.expands and not any(part.quoted for part in word.parts)
        if splits and not ASSIGNMENT.fullmatch(word.text):
            return [piece for value in values for piece in value.split()]
        return values

    def _values(self, word: Word) -> list[str]:
        if not word.expands:
            return [word.text]
        choices = product(*map(self._part, word.parts))
        values = ("".join(choice) for choice in islice(choices, MAX_PATHS))
        return [value if len(value) <= MAX_INPUT_BYTES else UNKNOWN for value in values]

    def _part(self, part: Part) -> list[str]:
        output = self._subshell(self.folder).run(part.inner) if part.inner else UNKNOWN
        if part.kind == "command":
            return [output.rstrip("\n") if part.text[0] in "$`" else UNKNOWN]
        if part.kind != "variable" or part.text == "$":
            return [part.text]
        match = _VARIABLE.fullmatch(part.text)
        return self._variable(match[1] or match[2], match[3]) if match else [UNKNOWN]

    def _variable(self, name: str, default: str | None = None) -> list[str]:
        inherited = self.folder if name == "PWD" else os.environ.get(name) or default or UNKNOWN
        return self.variables.get(name) or [inherited]
