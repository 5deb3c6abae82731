"""Which of the checkout's lines a run executed. Only ever a hint."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

INJECT = {"redproof_trace": "1"}
MAX_RECORD_BYTES = 64 << 20
_SCRIPTS = (".js", ".cjs", ".mjs")

# Fingerprints of a call's variables on entry and on exit. `.name` is an attribute of self.
Call = tuple[dict[str, int], dict[str, int]]


@dataclass
class Lines:
    run: set[int] = field(default_factory=set)
    imported: set[int] = field(default_factory=set)


@dataclass
class Trace:
    run: dict[str, set[int]] = field(default_factory=dict)  # once imports were over
    imported: dict[str, set[int]] = field(default_factory=dict)  # while a module was loading
    calls: dict[str, list[Call]] = field(default_factory=dict)  # by path:line; 0 is the module
    # Node's files are kept apart, because a bundler or a transform can hide any of them.
    scripts: dict[str, Lines] = field(default_factory=dict)
    read_clock: bool = False  # Python's code did, or a library that it called

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self.run, *self.imported, *self.scripts]))

    def __bool__(self) -> bool:
        return bool(self.run or self.imported or self.scripts)

    def lines_of(self, path: str) -> Lines:
        python = self.run.get(path, set()), self.imported.get(path, set())
        return self.scripts.get(path) or Lines(*python)

    def loaded(self, path: str) -> bool:
        return path in self.run or path in self.imported or path in self.scripts

    def could_see(self, path: str) -> bool:
        """Whether this trace would have shown the file, had it been loaded."""
        if path.endswith(_SCRIPTS):
            return path in self.scripts or path.startswith(self._script_folders)
        return path.endswith(".py") and bool(self)  # any Python that it started was traced

    @cached_property
    def _script_folders(self) -> tuple[str, ...]:
        """Where Node loads files as they are: so not the sources of a bundle."""
        return tuple({path[: path.rindex("/") + 1] for path in self.scripts if "/" in path})


class _Record(msgspec.Struct):
    run: dict[str, list[int]]
    imported: dict[str, list[int]]
    snapshots: dict[str, list[Call]]
    read_clock: bool


class _Script(msgspec.Struct):
    path: str
    lines: Lines | None  # None: it was transformed before it ran


def read_trace(folder: Path) -> Trace:
    trace = Trace(scripts=_read_scripts(folder))
    for record in read_records(folder, "trace-*.json", _Record):
        trace.read_clock |= record.read_clock
        for into, found in ((trace.run, record.run), (trace.imported, record.imported)):
            for path, lines in found.items():
                into.setdefault(path, set()).update(lines)
        for place, calls in record.snapshots.items():
            trace.calls.setdefault(place, []).extend(calls)
    return trace


def _read_scripts(folder: Path) -> dict[str, Lines]:
    scripts: dict[str, Lines] = {}
    for record in read_records(folder, "node-trace-*.json", list[_Script]):
        for script in record:
            if script.lines is None:
                return {}
            lines = scripts.setdefault(script.path, Lines())
            lines.run |= script.lines.run
            lines.imported |= script.lines.imported
    return scripts


def read_records(folder: Path, pattern: str, kind: type[T]) -> Iterator[T]:
    for file in sorted(folder.glob(pattern)):
        try:
            if file.stat().st_size <= MAX_RECORD_BYTES:
                yield msgspec.json.decode(file.read_bytes(), type=kind)
        except (OSError, msgspec.DecodeError):
            continue  # a process that was killed in mid-write
