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


@dataclass
class Trace:
    run: dict[str, set[int]] = field(default_factory=dict)  # once imports were over
    imported: dict[str, set[int]] = field(default_factory=dict)  # while a module was loading
    returns: dict[str, dict[int, int]] = field(default_factory=dict)  # function: taken → returned

    def loaded(self, path: str) -> bool:
        return path in self.run or path in self.imported

    def could_see(self, path: str) -> bool:
        """Whether this trace would have shown the file, had it been loaded."""
        suffix = Path(path).suffix
        return any(seen.endswith(suffix) for seen in (*self.run, *self.imported)) and bool(suffix)


class _Record(msgspec.Struct):
    run: dict[str, list[int]]
    imported: dict[str, list[int]]
    returns: dict[str, dict[int, int]]


def read_trace(run: Run) -> Trace:
    trace = Trace()
    for record in read_records(run.folder, "trace-*.json", _Record):
        for into, found in ((trace.run, record.run), (trace.imported, record.imported)):
            for path, lines in found.items():
                into.setdefault(path, set()).update(lines)
        for function, results in record.returns.items():
            trace.returns.setdefault(function, {}).update(results)
    return trace


def read_records(folder: Path, pattern: str, kind: type[T]) -> Iterator[T]:
    for file in sorted(folder.glob(pattern)):
        try:
            if file.stat().st_size <= MAX_RECORD_BYTES:
                yield msgspec.json.decode(file.read_bytes(), type=kind)
        except (OSError, msgspec.DecodeError):
            continue  # a process that was killed in mid-write


def diverging(green: Trace, red: Trace) -> set[str]:
    """Functions, as `path:name`, that took the same arguments on both sides yet differed."""
    return {
        function
        for function, results in red.returns.items()
        if any(
            green.returns.get(function, {}).get(taken, got) != got for taken, got in results.items()
        )
    }
