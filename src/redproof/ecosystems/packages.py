"""How each ecosystem writes of packages: in lock files, manifests, logs and errors.

A package's name begins with its ecosystem's prefix, as in `npm:ms`; Python's is empty. Where it is
installed in several versions, the name means the one nearest to the project's own code, and each
other one is `NAME@VERSION`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from redproof.ecosystems.table import parts

# A lock file may hold a package in several versions: for other Pythons, or nested.
Versions = Mapping[str, tuple[str, ...]]
Pairs = Iterator[tuple[str, object]]  # names without their prefix, each with its version
Files = Mapping[str, str]  # manifests and lock files: each path with its text

VERSION = r"v?\d[\w.!+-]{0,100}"
_NEVER = re.compile(r"(?!)")
_MAX_LINE = 1000


@dataclass(frozen=True)
class Requirement:
    """A package that the project asks for."""

    name: str
    versions: str  # a range that `Formats.allows` reads; empty for any
    path: str
    written: str = ""  # as that file spells it
    optional: bool = False  # in an extra or a group, which an install may well leave out
    condition: str = ""  # follows the range, where it is only asked for on some systems


@dataclass(frozen=True)
class Constraint:
    """What keeps a package at a version that passes."""

    name: str
    passes: str
    below: str | None  # the first bad release, if it is known and the newer of the two
    installed: str | None
    via: tuple[str, ...] = ()  # the packages that bring it in, nearest first
    is_only_copy: bool = True
    manager: str = ""  # the package manager that is to read it


class Formats:
    prefix = ""
    pin_sign = "@"  # between a name and an exact version
    exactly = "="  # begins a range of one version
    has_copies = False  # one package can be installed in several versions
    # A version is changed by editing the project's files, and every build follows those.
    builds_from_its_lock = False
    installers: frozenset[str] = frozenset()  # packages that a listing may leave out
    # Lines of output, with the groups `name` and `version`:
    listed: tuple[re.Pattern[str], ...] = ()  # of a listing
    installed: tuple[re.Pattern[str], ...] = ()  # of an installer, which has the last word
    tables: tuple[tuple[re.Pattern[str], re.Pattern[str]], ...] = ()  # a heading, and its rows
    # These find a module's name, in their last group that matches:
    frame = _NEVER  # in a stack trace
    absent = _NEVER  # in an error that says it is not there
    imported = _NEVER  # in a line of source
    sources = _NEVER  # the files that have such lines
    innermost_frame_first = True
    runners = _NEVER  # packages that are in most stacks and imports, whatever went wrong

    def full_name(self, name: str) -> str:
        return self.prefix + name

    def locked(self, text: str) -> Pairs:
        """What a lock file or a structured listing holds. Nothing, if it is not one of ours."""
        return iter(())

    def declared(self, files: Files) -> list[Requirement]:
        """What the project asks of an index."""
        return []

    def own(self, files: Files) -> set[str]:
        """The names under which the project itself is published."""
        return set()

    def allows(self, versions: str, version: str) -> bool:
        return True

    def may_provide(self, name: str, module: str) -> bool:
        """Whether a package that is not at hand is likely to hold that module."""
        return name == self.full_name(module)

    def spell(self, constraint: Constraint) -> str:
        return pin(constraint.name, constraint.passes)

    def constrained(self, files: Files, constraint: Constraint) -> Files:
        """The files that change to hold it."""
        return {}


@cache
def every_format() -> tuple[Formats, ...]:
    return tuple(parts("formats"))


def formats_of(name: str) -> Formats:
    prefix = "".join(name.partition(":")[:2]) if ":" in name else ""
    return next(each for each in every_format() if each.prefix == prefix)


def any_copy(name: str) -> str:
    """The name without the version that tells one copy from another."""
    return re.sub(r"(?<=[^:])@.*", "", name)


def bare(name: str) -> str:
    """The name as its own package manager has it."""
    return any_copy(name).removeprefix(formats_of(name).prefix)


def pin(name: str, version: str) -> str:
    return f"{bare(name)}{formats_of(name).pin_sign}{version}"


def by_copy(held: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each version of each package under a name of its own. `held` has the nearest first."""
    found: dict[str, str] = {}
    for name, version in held:
        if found.setdefault(name, version) != version:
            found[f"{name}@{version}"] = version
    return found


def modules_in(pattern: re.Pattern[str], text: str) -> list[str]:
    return [match[match.lastindex] for match in pattern.finditer(text) if match.lastindex]


def versions_in(text: str) -> Versions:
    """Of a lock file, a listing or an installer's output, told by content. Empty if it has none."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    locked = (_locked(formats, text) for formats in every_format())
    return next(filter(None, locked), None) or _from_lines(text)


def _locked(formats: Formats, text: str) -> Versions:
    found: dict[str, tuple[str, ...]] = {}
    try:
        for name, version in formats.locked(text):
            if isinstance(version, str) and re.fullmatch(VERSION, version):
                found[formats.full_name(name)] = (*found.get(formats.full_name(name), ()), version)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        return {}  # not the JSON or TOML that it began like
    return found


_Patterns = list[tuple[Formats, re.Pattern[str]]]


def _from_lines(text: str) -> Versions:
    installers = [(each, pattern) for each in every_format() for pattern in each.installed]
    listings = [(each, pattern) for each in every_format() for pattern in each.listed]
    tables = [(each, *table) for each in every_format() for table in each.tables]
    found: dict[str, tuple[str, ...]] = {}
    rows: _Patterns = []
    for line in map(str.strip, text.split("\n")):
        if installed := _pairs(installers + rows, line):
            found |= {name: (version,) for name, version in installed}
            continue
        for name, version in _pairs(listings, line):
            found[name] = (*found.get(name, ()), version)
        if not re.match(rf"$|-+\s+-+|\S+\s+{VERSION}\s+/", line):
            rows = [(each, row) for each, heading, row in tables if heading.match(line)]
    return found


def _pairs(patterns: _Patterns, line: str) -> list[tuple[str, str]]:
    """By the first pattern that matches. One with the group `each` goes on along the line."""
    for formats, pattern in patterns:
        if match := pattern.match(line[:_MAX_LINE]):
            matches: Iterable[re.Match[str] | None] = [match]
            if "each" in pattern.groupindex:
                start = line[: match.start("each")]
                matches = (pattern.fullmatch(start + word) for word in line[len(start) :].split())
            return [(formats.full_name(m["name"]), m["version"]) for m in matches if m]
    return []
