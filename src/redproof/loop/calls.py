"""Where a shell line calls a test runner: itself, in a package script, or behind a wrapper."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from redproof.ecosystems.runner import Runner
from redproof.ecosystems.site import Site, joined
from redproof.ecosystems.table import wrappers
from redproof.ecosystems.wrapper import Command, Route
from redproof.shell.steps import Word, commands

MAX_ROUTES = 500

Routed = tuple[int, int, Route]  # with the start and end of the command that it replaces

_SCRIPT = re.compile(r"^> \S.*\n> (.+)$|^\$ (.+)$", re.MULTILINE)
_RUN_NOTHING = {
    *("--version", "--help", "--no-run", "--collect-only", "--co", "--listTests", "-list"),
    *("--list-tests", "--show-only", "-N"),
}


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


def scripts(line: str, output: str) -> list[str]:
    """The scripts that a package manager in the line said it was running."""
    if not re.search(r"\b(?:p?npm|yarn)\b", line):
        return []
    return [npm or yarn for npm, yarn in _SCRIPT.findall(output)[:100]]


def routes(line: str, site: Site, output: str, failed: Iterable[str]) -> tuple[Routed, ...]:
    """Each way to a runner that may be behind a command of the line.

    Those to a package that holds one of the `failed` files come first.
    """
    every = list(islice(_routes(line, site, output), MAX_ROUTES))
    paths = list(islice(failed, 20))

    def holds_none(folder: str | None) -> bool:
        found = (each for path in paths for each in (joined(folder or "", path), path))
        return not any(each in site.files and each.startswith(folder or "") for each in found)

    return tuple(sorted(every, key=lambda each: holds_none(each[2].folder)))


def _routes(line: str, site: Site, output: str) -> Iterator[Routed]:
    folder = site.subfolder
    for words in commands(line):
        if words[0].text == "cd" and len(words) == 2:
            folder = joined(folder, words[1].text)
        for wrapper in wrappers():
            for route in wrapper.routes(Command(line, words, folder, site, output)):
                yield words[0].start, words[-1].end, route
