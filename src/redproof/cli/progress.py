"""Show on stderr what a diagnosis is doing."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from redproof.report.document import safe
from redproof.text import one_line

# A flake's hundreds of like runs show only this often.
REPEAT_EVERY = 20
# In a log, a run gets one line, with its verdict. One that lasts this long is announced first.
SLOW_SECONDS = 10
_RUN = re.compile(r"run \d+: (.*?)(?: \([\d.]+ s\))?", re.DOTALL)


class _Progress:
    def __init__(self, console: Console, status: Status | None) -> None:
        self._console, self._status = console, status
        self._last, self._repeats = "", 0
        self._announcement: threading.Timer | None = None

    def trying(self, text: str) -> None:
        if self._status:
            self._status.update(Text(one_line(safe(text))))
        elif _RUN.fullmatch(text):
            self.settle()
            self._announcement = threading.Timer(SLOW_SECONDS, self._print, [f"  {text} …"])
            self._announcement.start()
        else:
            self._print(f"  {text}")

    def found(self, text: str) -> None:
        if not (run := _RUN.fullmatch(text)):
            self._print(text)
            return
        self.settle()
        self._repeats = self._repeats + 1 if run[1] == self._last else 0
        self._last = run[1]
        if self._repeats < 2 or self._repeats % REPEAT_EVERY == 0:
            self._print(f"  {text}")

    def settle(self) -> None:
        if self._announcement:
            self._announcement.cancel()

    def _print(self, text: str) -> None:
        self._console.print(Text(safe(text).replace("\n", " "), "dim"), soft_wrap=True)


@contextmanager
def progress() -> Iterator[_Progress]:
    console = Console(stderr=True, highlight=False)
    if console.is_interactive:
        with console.status("Preparing a checkout") as status:
            yield _Progress(console, status)
        return
    watcher = _Progress(console, None)
    try:
        yield watcher
    finally:
        watcher.settle()
