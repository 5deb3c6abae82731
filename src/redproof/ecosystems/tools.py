"""A language's interpreter or compiler: how its versions are written, found and asked for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from redproof.ecosystems.table import parts

if TYPE_CHECKING:
    from redproof.loop.project import Project

Version = tuple[int, ...]
Start = tuple[Path, Mapping[str, str | None]]  # a folder to go first on PATH, and variables

NUMBERS = r"\d{1,4}(?:\.\d{1,4}){0,2}"
USED = "tool-used"  # in a run's folder, once the world's own program for a tool has been started


@dataclass(frozen=True, order=True)
class Install:
    version: Version
    program: str


@dataclass(frozen=True)
class Cadence:
    """A new series comes out every so many days. None has come out before its turn."""

    series: Version
    day: date
    days: float

    def newest_on(self, day: date) -> Version:
        return shifted(self.series, int((day - self.day).days // self.days))


@dataclass(frozen=True)
class Sign:
    """An error that some versions give, with the series that do not, where those are known."""

    pattern: str  # a group holds the version that the error itself asks for
    until: Version = ()
    since: Version = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool:
    """In each pattern, the first group is a version or a range of them."""

    name: str  # stored, in cause keys
    title: str
    aliases: tuple[str, ...] = ()  # its other names, in version managers and images
    cadence: Cadence  # whose series also shows how many numbers name one
    oldest: Version = ()  # that a run can be watched in
    install: str  # a command that downloads the `{series}`
    # Installed versions:
    programs: tuple[str, ...]  # those that go together; the first tells the version
    question: str = "--version"
    answer: str  # a pattern for all that a final release replies
    versioned: str = ""  # a glob for that program's names that hold a version
    homes: tuple[tuple[str, str, str], ...]  # a variable, its default, and a glob for the programs
    variables: Mapping[str, str | None] = field(default_factory=dict)  # so that it starts no other
    is_on_path: bool = True  # False: its toolchain switches it, since PATH is not enough
    # What a project expects, by the name of the file:
    pins: Mapping[str, str]
    lists: Mapping[str, str] = field(default_factory=dict)  # versions that it says it supports
    ranges: Mapping[str, str]
    allows: Callable[[str, Version], bool]  # a range that cannot be read allows all
    action: str  # a pattern for the `uses` of a CI step that sets it up
    input: str  # of that step
    logged: tuple[str, ...]  # patterns for a log's lines, the most telling first
    signs: tuple[Sign, ...]

    def series(self, version: Version) -> Version:
        return version[: len(self.cadence.series)]

    def named(self, version: Version) -> str:
        return f"{self.title} {spelt(version)}"

    def program_of(self, project: "Project") -> str | None:
        """What the red loop runs."""
        return self.programs[0]

    def for_a_job(self, install: Install, project: "Project", *, is_usual: bool) -> Start | None:
        """How a replayed job gets this version. None: `is_usual`, and PATH serves as it is."""
        from redproof.loop.tools import folder_of_links

        return None if is_usual else (folder_of_links(self, install), self.variables)

    def was_used(self, folder: Path, install: Install) -> bool:
        """Whether the run with this folder took the version that its world gave it."""
        return (folder / USED).exists()

    def packages_in(self, folder: Path) -> Mapping[str, str]:
        """Those that the run had in place of the user's, which do not fit its version."""
        return {}


@cache
def tools() -> tuple[Tool, ...]:
    return tuple(parts("tool"))


def tools_in(log: str) -> dict[str, str]:
    """The version of each tool that a log says it ran with."""
    found = {}
    for tool in tools():
        if said := next(filter(None, (re.findall(each, log) for each in tool.logged)), None):
            found[tool.name] = said[-1]
    return found


def version_of(text: str) -> Version:
    """The numbers that it starts with. None for `stable`, `lts/*` or `>=18`."""
    found = re.match(rf"\s*(?:v|go)?({NUMBERS})", text)
    return tuple(map(int, found[1].split("."))) if found else ()


def spelt(version: Version) -> str:
    return ".".join(map(str, version))


def shifted(series: Version, by: int) -> Version:
    return (*series[:-1], max(0, series[-1] + by))


def is_at_least(least: str, version: Version) -> bool:
    return version >= version_of(least)
