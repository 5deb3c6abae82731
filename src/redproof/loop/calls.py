"""Where a shell line, or the package script that it starts, calls a test runner."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from redproof.ecosystems.runner import Runner
from redproof.shell.steps import Word, commands

_SCRIPT = re.compile(r"^> \S.*\n> (.+)$|^\$ (.+)$", re.MULTILINE)
_LAUNCH = re.compile(r"(?:\w+=\S* )*(?:\S*/)?(npm|pnpm|yarn) (?:run )?test[\w:-]*")
_RUN_NOTHING = {"--version", "--help", "--no-run", "--collect-only", "--co", "--listTests", "-list"}


@dataclass(frozen=True)
class Call:
    words: tuple[Word, ...]
    at: int  # where the runner's arguments start

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[self.at :]

    @property
    def runs_tests(self) -> bool:
        return _RUN_NOTHING.isdisjoint(word.text for word in self.arguments)


def calls(runner: Runner, among: Sequence[tuple[Word, ...]]) -> list[Call]:
    places = [(words, runner.find([word.text for word in words])) for words in among]
    return [Call(words, at) for words, at in places if at is not None]


def launches(line: str) -> list[tuple[tuple[Word, ...], str]]:
    """Each plain `npm test` of the line, with its package manager."""
    matches = [(w, _LAUNCH.fullmatch(" ".join(word.text for word in w))) for w in commands(line)]
    return [(words, match[1]) for words, match in matches if match]


def scripts(line: str, output: str) -> list[str]:
    """The scripts that a package manager in the line said it was running."""
    if not re.search(r"\b(?:p?npm|yarn)\b", line):
        return []
    return [npm or yarn for npm, yarn in _SCRIPT.findall(output)[:100]]
