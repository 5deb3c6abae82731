"""What a caller asks of a diagnosis, and how it hears of progress."""

from typing import Protocol

import msgspec


class Request(msgspec.Struct, frozen=True, kw_only=True):
    command: str  # a shell line
    good: str | None = None
    good_freeze: str | None = None  # the path of a file that lists the versions of a green run
    expect: str | None = None
    tries: int | None = None  # runs to wait for a first red one
    budget_minutes: float | None = None  # None, here and below: as in the settings
    timeout_seconds: float | None = None
    jobs: int | None = None
    revision: str | None = None  # the sweeper's: this commit is the red state, not the user's tree


class Watcher(Protocol):
    def trying(self, text: str) -> None:
        """A run has started. May be called from several threads."""

    def found(self, text: str) -> None:
        """Something is now known."""


class Unwatched:
    def trying(self, text: str) -> None:
        pass

    def found(self, text: str) -> None:
        pass
