"""A fleet file that a long-lived process reads again when it changes."""

from collections.abc import Callable
from pathlib import Path

from redproof.errors import BadInput
from redproof.fleet.file import Fleet, load_fleet


class WatchedFile:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self._path, self._say = path, say
        self._stamp = self._read_stamp()
        self._fleet = load_fleet(path)

    def current(self) -> Fleet:
        """A bad edit must not stop the fleet, so the last good version stands."""
        if (stamp := self._read_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                fleet = load_fleet(self._path)
                if (fleet.name, fleet.temporal) != (self._fleet.name, self._fleet.temporal):
                    raise BadInput("A new `name` or [temporal] needs a restart.")
                self._fleet = fleet
            except BadInput as error:
                self._say(f"{error} Going on with the file as it was.")
        return self._fleet

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            found = self._path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size
