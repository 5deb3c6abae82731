"""Record which of the checkout's lines run, and fingerprints of its variables.

Runs in the user's Python. The result only orders the search, so it may be incomplete, but it must
never disturb the program: no code of the user's is called from here.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import zlib
from itertools import islice
from types import CodeType, FrameType
from typing import Any

# A hot function has shown what it does by then, and tracing it further only costs time.
MAX_CALLS = 300
MAX_SNAPSHOTS = 16
PLAIN = (bool, float, type(None))
CLOCK = frozenset({"now", "utcnow", "today", "time_ns", "localtime", "gmtime", "time"})
MAX_LIBRARY_DEPTH = 12
# These ask for the time on any test's behalf, and only to note it.
NOTE_THE_TIME = ("logging", "_pytest", "pluggy", "unittest", "importlib", "asyncio")

_root = os.path.realpath(os.environ.get("REDPROOF_CHECKOUT", ".")) + os.sep
_paths: dict[str, str | None] = {}
_calls: dict[tuple[CodeType, bool], int] = {}
_lines: dict[bool, dict[str, set[int]]] = {True: {}, False: {}}  # by "while importing"
_snapshots: dict[str, list[list[dict[str, int]]]] = {}  # path:line: (on entry, on exit) a call
_importing = 0
# Code that is not the checkout's and names no clock. By id, since code is slow to hash.
_dull: dict[int, CodeType] = {}
_names_clock: dict[CodeType, bool] = {}
_read_clock = False


def _path(filename: str) -> str | None:
    if filename not in _paths:
        real = _source_of(os.path.realpath(filename))
        ours = real.startswith(_root) and "site-packages" not in real and filename[:1] != "<"
        _paths[filename] = real[len(_root) :].replace(os.sep, "/") if ours else None
    return _paths[filename]


def _source_of(real: str) -> str:
    """tox and nox run a copy of the project, from an environment in the checkout."""
    if real.startswith((f"{_root}.tox/", f"{_root}.nox/")):
        name = real.partition("/site-packages/")[2]
        for source in (f"{_root}src/{name}", _root + name):
            if name and os.path.isfile(source):
                return source
    return real


def _fingerprint(value: Any, size: int) -> int:
    """Equal for equal plain data, as far as its first `size` parts go. Objects count by type."""
    parts, pending = [], [value]
    for item in pending:
        kind = type(item)
        if kind is str or kind is bytes:
            parts.append(item[:500])
        elif kind in PLAIN or (kind is int and item.bit_length() < 256):
            parts.append(item)
        elif kind is list or kind is tuple or kind is dict:
            parts.append(len(item))
            room = max(size - len(pending), 0)
            pending += islice(item.items() if kind is dict else item, room)
        elif kind is set or kind is frozenset:
            parts.append(len(item))
        else:
            is_regex = kind.__module__ == "re" and kind.__name__ == "Pattern"
            parts.append(item.pattern if is_regex else kind.__name__)
    return zlib.crc32(ascii(parts).encode())


def _snapshot(frame: FrameType, size: int = 30, result: Any = None) -> dict[str, int]:
    try:
        variables = {**frame.f_locals, "return": result}
        if "self" in variables and type(variables["self"]).__dictoffset__:
            attributes = object.__getattribute__(variables["self"], "__dict__")
            variables.update({f".{name}": value for name, value in attributes.items()})
        return {str(name): _fingerprint(value, size) for name, value in variables.items()}
    except Exception:
        return {}


def _note_clock(frame: Any) -> None:
    """Code that names the clock counts if it is the checkout's, or a library's that it called."""
    global _read_clock
    code = frame.f_code
    if code not in _names_clock:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        # A module's own names are mostly those that it imports or defines.
        is_body = code.co_name == "<module>" and _path(code.co_filename) is None
        names_it = not CLOCK.isdisjoint(code.co_names)
        _names_clock[code] = names_it and not is_body and package not in NOTE_THE_TIME
    for _ in range(MAX_LIBRARY_DEPTH if _names_clock[code] else 0):
        if frame is None or frame.f_code.co_filename.startswith("<frozen importlib"):
            return
        if _path(frame.f_code.co_filename):
            _read_clock = True
            return
        frame = frame.f_back


def _on_call(frame: FrameType, event: str, arg: Any) -> Any:
    """Nearly every call is the test runner's own, so this stays as small as can be."""
    return None if id(frame.f_code) in _dull else _enter(frame)


def _enter(frame: FrameType) -> Any:
    global _importing
    code = frame.f_code
    path = _path(code.co_filename)
    if not _read_clock:
        _note_clock(frame)
    if path is None:
        if _read_clock or not _names_clock[code]:
            _dull[id(code)] = code
        return None
    is_module = code.co_name == "<module>"
    is_import = is_module and frame.f_globals.get("__name__") != "__main__"
    _importing += is_import
    importing = _importing > 0
    calls = _calls[code, importing] = _calls.get((code, importing), 0) + 1
    if calls > MAX_CALLS and not is_import:
        return None
    lines = _lines[importing].setdefault(path, set())
    watched = calls <= MAX_SNAPSHOTS and (is_module or code.co_name[0] != "<")
    on_entry = _snapshot(frame) if watched and not is_module else {}

    def on_event(frame: FrameType, event: str, arg: Any) -> Any:
        global _importing
        if event == "line":
            lines.add(frame.f_lineno)
        elif event == "return":
            _importing -= is_import
            if watched:
                on_exit = _snapshot(frame, 1000 if is_module else 30, arg)
                place = f"{path}:{0 if is_module else code.co_firstlineno}"
                _snapshots.setdefault(place, []).append([on_entry, on_exit])
        return on_event

    return on_event


def _save() -> None:
    sys.settrace(None)
    record = {
        "run": {path: list(lines) for path, lines in list(_lines[False].items())},
        "imported": {path: list(lines) for path, lines in list(_lines[True].items())},
        "snapshots": _snapshots,
        "read_clock": _read_clock,
    }
    name = os.path.join(_folder, f"trace-{os.getpid()}.json")
    try:
        with open(name, "w", encoding="utf-8") as file:
            json.dump(record, file)
    except (OSError, RuntimeError):
        pass


_folder = os.environ.get("REDPROOF_RUN", "")
if _folder and sys.gettrace() is None:
    atexit.register(_save)
    threading.settrace(_on_call)
    sys.settrace(_on_call)
