"""Note which of the checkout's lines call a function that we stand in for.

Runs in the user's Python, for redproof_date.py and redproof_seed.py.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_SIGHTINGS = 50
MAX_DEPTH = 12

_root = os.path.realpath(os.environ.get("REDPROOF_CHECKOUT", ".")) + os.sep
_folder = os.environ.get("REDPROOF_RUN", "")
_open, _write, _close = os.open, os.write, os.close  # tests replace these
_seen: set[tuple[str, str, int]] = set()


def path_in_checkout(filename: str) -> str | None:
    if filename.startswith("<") or "site-packages" in filename:
        return None
    path = os.path.abspath(filename)
    return path[len(_root) :] if path.startswith(_root) else None


def note(kind: str) -> None:
    frame: Any = sys._getframe(1)
    for _ in range(MAX_DEPTH):
        # What a library does as it loads is not the doing of the line that imports it.
        if frame is None or frame.f_code.co_filename.startswith("<frozen importlib"):
            return
        if path := path_in_checkout(frame.f_code.co_filename):
            _record(kind, path, frame.f_lineno)
            return
        frame = frame.f_back


def _record(kind: str, path: str, line: int) -> None:
    if not _folder or (kind, path, line) in _seen or len(_seen) >= MAX_SIGHTINGS:
        return
    _seen.add((kind, path, line))
    try:
        file = _open(f"{_folder}/{kind}.seen", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        _write(file, f"{path}:{line}\n".encode("utf-8", "replace"))
        _close(file)
    except OSError:
        pass


class StandIn:
    """Unlike a plain function, and like the built-in one it replaces, it never becomes a method."""

    def __init__(self, kind: str, module: Any, name: str, instead: Any) -> None:
        self._kind, self._real, self._instead = kind, getattr(module, name), instead
        self._dotted = f"{module.__name__}.{name}"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        note(self._kind)
        return self._instead(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __reduce__(self) -> Any:
        from pydoc import locate

        return locate, (self._dotted,)
