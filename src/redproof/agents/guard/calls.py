"""One run of one program, as far as a shell line tells it."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from redproof.agents import places
from redproof.text import decode

UNKNOWN = "${?}"  # stands for whatever text only running the line would give
MAX_INPUT_BYTES = 1 << 20  # of a file that a command only reads
MAX_FILE_BYTES = 64 << 20
MAX_PATHS = 5000
_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")


class Write(NamedTuple):
    path: str
    kind: Literal["replace", "append", "remove"] = "replace"  # a removal takes a folder's files too
    text: str = UNKNOWN


class Files:
    """Files as they will be once the earlier commands of the line have run."""

    def __init__(self) -> None:
        self._writes: dict[str, list[Write]] = {}

    def read(self, path: str, if_missing: str = UNKNOWN, limit: int = MAX_INPUT_BYTES) -> str:
        try:
            text = decode(places.read_file(path, limit))
        except FileNotFoundError:
            text = ""
            if os.path.normpath(path) not in self._writes:
                return if_missing
        except OSError:
            text = UNKNOWN
        for write in self._writes.get(os.path.normpath(path), ()):
            text = text + write.text if write.kind == "append" else write.text
        return text

    def before_change(self, path: str) -> str:
        return self.read(path, "", MAX_FILE_BYTES)

    def note(self, write: Write) -> None:
        self._writes.setdefault(os.path.normpath(write.path), []).append(write)


@dataclass(frozen=True)
class Call:
    words: Sequence[str]
    folder: str
    stdin: str = UNKNOWN
    around: Sequence[str] = ()  # its variables, and the words of its wrappers
    files: Files = field(default_factory=Files)

    @property
    def program(self) -> str:
        return program_name(self.words[0]) if self.words else ""

    def path(self, name: str) -> str:
        if os.name == "nt":  # Git Bash spells C:\ as /c/
            name = re.sub(r"^/(\w)/", r"\1:/", name)
        return os.path.join(self.folder, os.path.expanduser(name))

    def paths(self, names: Sequence[str]) -> list[str]:
        """With braces and wildcards expanded, whether or not they were quoted."""
        found = []
        for name in (each for word in names if word for each in _alternatives(word)):
            path = self.path(name)
            wild = glob.has_magic(name) and UNKNOWN not in name and not os.path.lexists(path)
            matches = glob.iglob(os.path.expanduser(name), root_dir=self.folder) if wild else ()
            found += [self.path(match) for match in matches] or [path]
        return found

    def read(self, name: str) -> str:
        return self.stdin if name in ("-", "/dev/stdin") else self.files.read(self.path(name))


@dataclass(frozen=True)
class Arguments:
    """A command's words sorted the usual way. `-rf` counts as `-r` and `-f`."""

    options: dict[str, list[str]]
    operands: list[str]

    @classmethod
    def of(cls, words: Sequence[str], with_value: Collection[str] = ()) -> "Arguments":
        options: dict[str, list[str]] = {}
        operands: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                options[word] = list(rest)
                operands += options[word]
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                given = next(rest, "") if name in with_value and not equals else value
                options.setdefault(name, []).append(given)
            elif word.startswith("-") and word != "-":
                for place, letter in enumerate(word[1:], 2):
                    values = options.setdefault(f"-{letter}", [])
                    if f"-{letter}" in with_value:
                        values.append(word[place:] or next(rest, ""))
                        break
            else:
                operands.append(word)
        return cls(options, operands)

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.options.get(name, ())]


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is python, and `redproof[mcp]@1.0` is redproof."""
    name = re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe")
    name = re.split(r"(?<=\w)(?:[@\[]|==)", name)[0]
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*|py", name) else name


def _alternatives(word: str) -> list[str]:
    done: list[str] = []
    pending = [word]
    while pending and len(done) < MAX_PATHS:
        each = pending.pop()
        if match := _BRACES.search(each):
            choices = reversed(match[1].split(","))
            pending += [each[: match.start()] + choice + each[match.end() :] for choice in choices]
        else:
            done.append(each)
    return done
