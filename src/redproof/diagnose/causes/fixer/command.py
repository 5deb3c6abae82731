"""Turn the loop's own check into its fix, keeping its launcher, folder and settings.

Commands come from the loop and the project's files. The run's output only says which to prefer.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from redproof.diagnose.causes.fixer.table import Fixer
from redproof.shell.steps import Word, steps
from redproof.text import decode

Read = Callable[[str], bytes | None]  # a file, by its path from where the loop starts

_LOCAL_TOOLS = 'export PATH="$PWD/node_modules/.bin:$PATH"'
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_MAKE_VARIABLE = re.compile(r"^(\w+) *[:?]?= *(.*)$", re.MULTILINE)
_MAKE_USE = re.compile(r"\$[({](\w+)[)}]")
_RULE = re.compile(r"[\w/@-]+")
# After these, a tool's name is that of a script, a target or a style.
_TAKES_A_NAME = re.compile(r"\b(make|just|tox|nox|pre-commit)\b|(npm run|yarn run|--profile)$")
_ONLY_MENTIONS = {"echo", "printf", "install", "add", "which", "--version"}


@dataclass(frozen=True)
class Fix:
    fixer: Fixer
    before: str  # the line up to the fixer's first word
    program: str
    arguments: str

    def line(self, rule: str | None = None) -> str:
        narrow = self.fixer.one_rule and rule and _RULE.fullmatch(rule)
        only = f"{self.fixer.one_rule}={rule}" if narrow else ""
        words = (self.program, self.fixer.fix, only, self.arguments)
        return self.before + " ".join(filter(None, words))


def fix_in_loop(fixers: Sequence[Fixer], command: str, output: str, read: Read) -> Fix | None:
    """The first of these fixers that the loop calls, itself or through a script."""
    for before, line in (("", command), *_scripts(command, output, read)):
        for fixer in fixers:
            if fix := _rewritten(fixer, before, line):
                return fix
    return None


def fix_by_name(fixer: Fixer, command: str, paths: Sequence[str]) -> Fix:
    """For a check that is called out of our sight: the tool on PATH, with its usual settings."""
    stage, _ = _stage(command, len(command))
    files = "" if fixer.call == "cargo fmt" else shlex.join(f"./{path}" for path in paths)
    return Fix(fixer, f"{stage}{_LOCAL_TOOLS}; ", fixer.writes_as or fixer.call, files)


def _rewritten(fixer: Fixer, before: str, line: str) -> Fix | None:
    for step in steps(line) or ():
        for words in step.commands:
            at = _place(fixer, words)
            if at is None:
                continue
            size = len(fixer.call.split())
            spelt = [line[word.start : word.end] for word in words[at:]]
            program = [spelt[0], *(fixer.writes_as or fixer.call).split()[1:]]
            arguments = [text for text in spelt[size:] if not fixer.drops(text)]
            start = before + line[: words[at].start]
            return Fix(fixer, start, " ".join(program), " ".join(arguments))
        for inner in _SUBSTITUTION.findall(step.text):  # test -z "$(gofmt -l .)"
            if fix := _rewritten(fixer, before + _stage(line, step.start)[0], inner):
                return fix
    return None


def _place(fixer: Fixer, words: Sequence[Word]) -> int | None:
    texts = [word.text for word in words]
    program, *rest = fixer.call.split()
    for at in reversed(range(len(texts))):  # the last: `uvx --from black black`
        name = texts[at].rpartition("/")[2].partition("@")[0]
        if name == program and texts[at + 1 : at + 1 + len(rest)] == rest:
            is_name = _TAKES_A_NAME.search(" ".join(texts[:at]))
            return None if is_name or _ONLY_MENTIONS.intersection(texts) else at
    return None


def _stage(line: str, end: int) -> tuple[str, str]:
    """The steps before `end` that set the folder and variables, and the folder they lead to."""
    stage, folder = "", ""
    for step in steps(line) or ():
        texts = [word.text for word in step.commands[0]]
        if step.end <= end and texts and texts[0] in ("cd", "export", "source", "."):
            stage += f"{step.text}; "
            folder = posixpath.join(folder, texts[-1]) if texts[0] == "cd" else folder
    return stage, folder


def _scripts(command: str, output: str, read: Read) -> Iterator[tuple[str, str]]:
    """Each line that the loop may run indirectly, with what must go before it."""
    for step in steps(command) or ():
        stage, folder = _stage(command, step.start)
        names = [word.text for words in step.commands for word in words]
        lines = []
        for name in names:
            if file := _file_behind(name):
                text = decode(read(posixpath.join(folder, file)) or b"")
                lines += _package_scripts(text, names) if file == "package.json" else _recipes(text)
        for line in sorted(lines, key=lambda line: line not in output):
            yield f"{stage}{_LOCAL_TOOLS}; ", line


def _file_behind(word: str) -> str | None:
    if word in ("npm", "pnpm", "yarn", "bun"):
        return "package.json"
    return "Makefile" if word == "make" else word if word.endswith(".sh") else None


def _package_scripts(text: str, names: Sequence[str]) -> list[str]:
    try:
        scripts = dict(json.loads(text)["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    return [str(scripts[name]) for name in sorted(scripts, key=lambda name: name not in names)]


def _recipes(text: str) -> list[str]:
    """The lines of a Makefile or shell script that need nothing else from it."""
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    variables = dict(_MAKE_VARIABLE.findall(text))
    lines = [line.strip().lstrip("@-") for line in text.split("\n") if not _is_heading(line)]
    lines = [_MAKE_USE.sub(lambda use: variables.get(use[1], use[0]), line) for line in lines]
    lines = [line.replace("$$(", "$(") for line in lines if not _MAKE_USE.search(line)]
    return [line for line in lines if not re.search(r"\$[\w@{]", line)]


def _is_heading(line: str) -> bool:
    return bool(_MAKE_VARIABLE.match(line) or re.match(r"[\w. -]+:(\s|$)", line))
