"""Show on stderr what a diagnosis is doing."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from redproof.report.document import safe
from redproof.text import one_line

# Where lines cannot be overwritten, a flake's hundreds of like runs show only this often.
REPEAT_EVERY = 20


class _Progress:
    def __init__(self, console: Console, status: Status | None) -> None:
        self._console, self._status = console, status
        self._last, self._repeats = "", 0

    def trying(self, text: str) -> None:
        if self._status:
            self._status.update(Text(one_line(safe(text))))
            return
        what = text.partition(": ")[2]
        self._repeats = self._repeats + 1 if what == self._last else 0
        self._last = what
        if self._repeats % REPEAT_EVERY == 0:
            self.found(f"  {text}")

    def found(self, text: str) -> None:
        self._console.print(Text(safe(text).replace("\n", " "), "dim"), soft_wrap=True)


@contextmanager
def progress() -> Iterator[_Progress]:
    console = Console(stderr=True, highlight=False)
    if not console.is_interactive:
        yield _Progress(console, None)
        return
    with console.status("Preparing a checkout") as status:
        yield _Progress(console, status)
