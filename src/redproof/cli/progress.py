"""Show on stderr what a diagnosis is doing."""

import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from redproof.model.request import Notice, Watcher
from redproof.report.document import safe
from redproof.text import one_line

# A flake's hundreds of like runs show only this often.
REPEAT_EVERY = 20
# In a log, a run gets one line, with its verdict. One that lasts this long is announced first.
SLOW_SECONDS = 10
LIVE_LINES = 8
_RUN = re.compile(r"run \d+: (.*?)(?: \([\d.]+ s\))?", re.DOTALL)


class _Display:
    """On a terminal: the latest findings and runs, redrawn in place until the report comes."""

    def __init__(self, console: Console) -> None:
        self._console, self._started = console, time.monotonic()
        self._spinner, self.doing = Spinner("dots"), "Preparing a checkout"
        self._latest: deque[Text] = deque(maxlen=LIVE_LINES)

    def trying(self, text: str) -> None:
        self.doing = text

    def found(self, text: str) -> None:
        if isinstance(text, Notice):
            _print(self._console, text)
        else:
            self._latest.append(_clipped(text, "dim" if _RUN.fullmatch(text) else ""))

    def __rich__(self) -> Group:
        if not self.doing:
            return Group(*self._latest)
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        doing = f"{self._spinner.render(time.monotonic())} {minutes}:{seconds:02} {self.doing}"
        return Group(*self._latest.copy(), _clipped(doing, "cyan"))


class _Log:
    """Anywhere else: a line for each."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._last, self._repeats = "", 0
        self._announcement: threading.Timer | None = None

    def trying(self, text: str) -> None:
        if _RUN.fullmatch(text):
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
        _print(self._console, text)


def _print(console: Console, text: str) -> None:
    console.print(Text(safe(text).replace("\n", " "), "dim"), soft_wrap=True)


def _clipped(text: str, style: str) -> Text:
    return Text(one_line(safe(text)), style, no_wrap=True, overflow="ellipsis")


@contextmanager
def progress() -> Iterator[Watcher]:
    console = Console(stderr=True, highlight=False)
    if console.is_interactive:
        display = _Display(console)
        # After Ctrl-C or an error no report follows, so what was found stays on the screen.
        with Live(display, console=console, refresh_per_second=8) as live:
            try:
                yield display
            finally:
                display.doing = ""
            live.transient = True
        return
    watcher = _Log(console)
    try:
        yield watcher
    finally:
        watcher.settle()
