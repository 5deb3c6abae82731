"""Record which of the checkout's lines run, and what its functions take and return.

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
from types import CodeType, FrameType
from typing import Any

# A hot function has shown what it does by then, and tracing it further only costs time.
MAX_CALLS = 300
MAX_FINGERPRINTS = 40
PLAIN = (str, bytes, bool, float, type(None))

_root = os.path.realpath(os.environ.get("REDPROOF_CHECKOUT", ".")) + os.sep
_paths: dict[str, str | None] = {}
_calls: dict[tuple[CodeType, bool], int] = {}
_lines: dict[bool, dict[str, set[int]]] = {True: {}, False: {}}  # by "while importing"
_returns: dict[str, dict[int, int]] = {}
_importing = 0


def _path(filename: str) -> str | None:
    if filename not in _paths:
        real = os.path.realpath(filename)
        ours = real.startswith(_root) and "site-packages" not in real and filename[:1] != "<"
        _paths[filename] = real[len(_root) :].replace(os.sep, "/") if ours else None
    return _paths[filename]


def _shape(value: Any, depth: int = 2) -> str:
    kind = type(value)
    if kind in (str, bytes):
        return repr(value[:200])
    if kind in PLAIN or (kind is int and value.bit_length() < 256):
        return repr(value)
    if depth and kind in (list, tuple):
        return str([_shape(item, depth - 1) for item in value[:8]])
    if depth and kind is dict and len(value) < 50:
        return str([_shape(item, depth - 1) for item in list(value.values())])
    return kind.__name__


def _fingerprint(*values: Any) -> int:
    return zlib.crc32(ascii([_shape(value) for value in values]).encode())


def _on_call(frame: FrameType, event: str, arg: Any) -> Any:
    global _importing
    code = frame.f_code
    path = _path(code.co_filename)
    if path is None:
        return None
    is_import = code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
    _importing += is_import
    importing = _importing > 0
    calls = _calls[code, importing] = _calls.get((code, importing), 0) + 1
    if calls > MAX_CALLS and not is_import:
        return None
    lines = _lines[importing].setdefault(path, set())
    taken = None
    if not importing and calls <= MAX_FINGERPRINTS:
        taken = _fingerprint(*map(frame.f_locals.get, code.co_varnames[: code.co_argcount]))

    def on_event(frame: FrameType, event: str, arg: Any) -> Any:
        global _importing
        if event == "line":
            lines.add(frame.f_lineno)
        elif event == "return":
            _importing -= is_import
            if taken is not None:
                results = _returns.setdefault(f"{path}:{code.co_name}", {})
                results.setdefault(taken, _fingerprint(arg))
        return on_event

    return on_event


def _save() -> None:
    sys.settrace(None)
    record = {
        "run": {path: list(lines) for path, lines in list(_lines[False].items())},
        "imported": {path: list(lines) for path, lines in list(_lines[True].items())},
        "returns": _returns,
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
