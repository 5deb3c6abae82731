"""Record one function's variables each time it returns, as a debugger would show them.

Runs in the user's Python. No file of the checkout is touched, so nothing is left to clean up.
"""

from __future__ import annotations

import atexit
import json
import os
import reprlib
import sys
import threading
import zlib
from types import FrameType
from typing import Any

MAX_CALLS = 200
MAX_CHARS = 4000

_options = json.loads(os.environ.get("REDPROOF_VALUES", "{}"))
_folder = os.environ.get("REDPROOF_RUN", "")
_calls: list[dict[str, str]] = []


class _Whole(reprlib.Repr):
    """A text is given whole or not at all, since a secret can only be masked while it is whole."""

    def repr_str(self, x: Any, level: int) -> str:
        text = repr(x)
        if len(text) <= MAX_CHARS:
            return text
        check = zlib.crc32(text.encode("utf-8", "replace"))
        return f"<{type(x).__name__} of {len(text)} characters, {check:08x}>"

    repr_instance = repr_str


def _show(value: Any) -> str:
    try:
        return _Whole().repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _on_call(frame: FrameType, event: str, arg: Any) -> Any:
    code = frame.f_code
    if code.co_name != _options["function"] or len(_calls) >= MAX_CALLS:
        return None
    if not code.co_filename.replace(os.sep, "/").endswith(_options["path"]):
        return None
    raised: list[str] = []

    def on_event(frame: FrameType, event: str, arg: Any) -> Any:
        if event == "exception":
            raised[:] = [arg[0].__name__]
        elif event == "line":
            raised.clear()
        elif event == "return":
            wanted = [name for name in _options["names"] if name in frame.f_locals]
            values = {name: _show(frame.f_locals[name]) for name in wanted}
            values["(result)"] = f"raises {raised[0]}" if raised else _show(arg)
            _calls.append(values)
        return on_event

    return on_event


def _save() -> None:
    sys.settrace(None)
    if _calls:
        name = os.path.join(_folder, f"values-{os.getpid()}.json")
        with open(name, "w", encoding="utf-8") as file:
            json.dump(_calls, file)


if _folder and _options and sys.gettrace() is None:
    atexit.register(_save)
    threading.settrace(_on_call)
    sys.settrace(_on_call)
