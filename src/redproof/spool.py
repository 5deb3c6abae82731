"""Long texts wait on disk, so that remembering hundreds of runs takes no more memory than one."""

import hashlib
import tempfile
import threading
import weakref
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

MAX_CHARS_IN_MEMORY = 4000


class _File:
    """Nameless, so it is gone with the last text in it, or with the process."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[bytes, tuple[int, int]] = {}
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> tuple[int, int]:
        digest = hashlib.sha1(data, usedforsecurity=False).digest()
        with self._lock:
            if digest not in self._places:
                start = self._file.seek(0, 2)
                self._places[digest] = start, self._file.write(zlib.compress(data, 1))
            return self._places[digest]

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return zlib.decompress(self._file.read(size))


_open: "weakref.WeakSet[_File]" = weakref.WeakSet()


@dataclass(frozen=True)
class _Stored:
    file: _File
    place: tuple[int, int]


@lru_cache(maxsize=2)  # a run is judged against one other
def _read(stored: _Stored) -> str:
    return stored.file.read(*stored.place).decode(errors="surrogatepass")


class _Field:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"_{name}"

    def __get__(self, instance: Any, owner: type | None = None) -> str:
        kept: str | _Stored = getattr(instance, self._name, "")
        return kept if isinstance(kept, str) else _read(kept)

    def __set__(self, instance: Any, text: str) -> None:
        kept: str | _Stored = text
        if len(text) > MAX_CHARS_IN_MEMORY:
            _open.add(file := next(iter(_open), None) or _File())
            kept = _Stored(file, file.add(text.encode(errors="surrogatepass")))
        instance.__dict__[self._name] = kept


def spooled() -> str:
    """The default of a dataclass's field of text, which is then empty unless it is given."""
    return cast(str, _Field())
