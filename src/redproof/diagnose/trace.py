"""Which of the checkout's lines a run executed. Only ever a hint."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from redproof.loop.world import Run

T = TypeVar("T")

INJECT = {"redproof_trace": "1"}
MAX_RECORD_BYTES = 64 << 20

# Fingerprints of a call's variables on entry and on exit. `.name` is an attribute of self.
Call = tuple[dict[str, int], dict[str, int]]


@dataclass
class Trace:
    run: dict[str, set[int]] = field(default_factory=dict)  # once imports were over
    imported: dict[str, set[int]] = field(default_factory=dict)  # while a module was loading
    calls: dict[str, list[Call]] = field(default_factory=dict)  # by path:line; 0 is the module

    def loaded(self, path: str) -> bool:
        return path in self.run or path in self.imported

    def could_see(self, path: str) -> bool:
        """Whether this trace would have shown the file, had it been loaded."""
        return path.endswith(".py") and bool(self.run or self.imported)


class _Record(msgspec.Struct):
    run: dict[str, list[int]]
    imported: dict[str, list[int]]
    snapshots: dict[str, list[Call]]


def read_trace(run: Run) -> Trace:
    trace = Trace()
    for record in read_records(run.folder, "trace-*.json", _Record):
        for into, found in ((trace.run, record.run), (trace.imported, record.imported)):
            for path, lines in found.items():
                into.setdefault(path, set()).update(lines)
        for place, calls in record.snapshots.items():
            trace.calls.setdefault(place, []).extend(calls)
    return trace


def read_records(folder: Path, pattern: str, kind: type[T]) -> Iterator[T]:
    for file in sorted(folder.glob(pattern)):
        try:
            if file.stat().st_size <= MAX_RECORD_BYTES:
                yield msgspec.json.decode(file.read_bytes(), type=kind)
        except (OSError, msgspec.DecodeError):
            continue  # a process that was killed in mid-write
