"""A run's output, of which both ends are kept."""

from pathlib import Path

LOG_HEAD_BYTES = LOG_TAIL_BYTES = 4 << 20


class CappedLog:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._room = LOG_HEAD_BYTES
        self._tail = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        head = data[: self._room]
        self._file.write(head)
        self._room -= len(head)
        self._tail += data[len(head) :]
        if (excess := len(self._tail) - LOG_TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def __enter__(self) -> "CappedLog":
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if self._dropped:
                self._file.write(f"\n[redproof left out {self._dropped} bytes here]\n".encode())
            self._file.write(self._tail)
