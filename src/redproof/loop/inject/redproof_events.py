"""Write the events that ecosystems/events.py reads, in the run's folder.

This runs in the user's Python (3.8 or later) at start-up, and imports nothing of ours.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every process of the run
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_ERROR = 8000
_FOLDER = os.environ.get("REDPROOF_RUN", "")
_RECORDING = "REDPROOF_RECORDING"


def is_the_whole_run() -> bool:
    """Whether the run's shell has replaced itself with this process, or with its `uv run`."""
    is_under_uv = os.environ.get("UV_RUN_RECURSION_DEPTH") == "1"
    return os.getsid(0) == (os.getppid() if is_under_uv else os.getpid())


class Session:
    @classmethod
    def open(cls, runner: str) -> Session | None:
        """None inside another session."""
        try:
            return None if os.environ.get(_RECORDING) == _FOLDER else cls(runner)
        except OSError:
            return None

    def __init__(self, runner: str) -> None:
        # Imported and opened now: tests replace modules, files and clocks.
        import json
        import time

        self.dumps, self.write, self.getpid = json.dumps, os.write, os.getpid
        self.pid = os.getpid()
        name = f"{_FOLDER}/{runner}-{time.monotonic_ns():020}-{self.pid}.events"
        self.file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.environ[_RECORDING] = _FOLDER

    def record(self, event: str, **fields: Any) -> None:
        if self.getpid() == self.pid:  # a test may fork
            line = self.dumps({"event": event, **fields}, ensure_ascii=False) + "\n"
            self.write(self.file, line.encode("utf-8", "replace"))

    def close(self) -> None:
        os.environ.pop(_RECORDING, None)


class _Waiting:
    def __init__(self) -> None:
        self.actions: dict[str, Callable[[Any], None]] = {}
        self.searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.actions or self.searching:
            return None
        import importlib.util

        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    self.actions[name](module)

            spec.loader.exec_module = execute_and_act
        return spec


def _reach_through_tox(_: Any) -> None:
    """tox keeps from its commands the variables that bring our reporters in."""
    import subprocess

    # Its environments are made in the checkout, so they need no plan that leads there.
    ours = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("REDPROOF_") and name != "REDPROOF_PYTHON_PLAN"
    }
    start = subprocess.Popen.__init__

    def start_with_ours(self: Any, *args: Any, **options: Any) -> None:
        if (env := options.get("env")) is not None and "REDPROOF_RUN" not in env:
            path = filter(None, [os.path.dirname(__file__), env.get("PYTHONPATH")])
            options["env"] = {**env, **ours, "PYTHONPATH": os.pathsep.join(path)}
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_with_ours  # type: ignore[method-assign]


_waiting = _Waiting()
after_import = _waiting.actions

if _FOLDER and "." not in __name__:
    sys.meta_path.insert(0, _waiting)
    after_import["tox.session"] = _reach_through_tox
