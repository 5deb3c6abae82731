"""What a caller asks of a diagnosis, and how it hears of progress."""

from datetime import datetime
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from redproof.config import Settings
from redproof.model.replay import Logged, Replay


class Request(msgspec.Struct, frozen=True, kw_only=True):
    command: str  # a shell line
    good: str | None = None
    good_freeze: str | None = None  # the path of a file that lists the versions of a green run
    # What else is known of the last green run:
    good_date: datetime | None = None  # when it installed its packages; with its zone
    good_versions: dict[str, tuple[str, ...]] = {}  # as `ecosystems.packages.versions_in` gives
    good_tools: dict[str, str] = {}  # as `ecosystems.tools.tools_in` gives
    base: str | None = None  # what this branch is to be merged into
    base_name: str = ""  # what a report calls that, if not as it was given
    expect: str | None = None
    tries: int | None = None  # runs to wait for a first red one
    budget_minutes: float | None = None  # None, here and below: as in the settings
    timeout_seconds: float | None = None
    jobs: int | None = None
    reuse: bool = False  # what was proven on this very state is checked, and not sought again
    revision: str | None = None  # this commit is the red state, and not the user's tree
    withhold_tokens: bool = False  # no run gets a forge's token
    swept: bool = False  # the sweeper asked
    logged: Logged | None = None  # a CI log says which failure is meant
    replay: Replay | None = None  # the command is a CI job's

    def applied_to(self, settings: Settings) -> Settings:
        """The settings, with those that this request overrides."""
        timeout = self.timeout_seconds or settings.loop.timeout_seconds
        diagnose = replace(
            settings.diagnose,
            budget_minutes=self.budget_minutes or settings.diagnose.budget_minutes,
            jobs=self.jobs or settings.diagnose.jobs,
        )
        loop = replace(settings.loop, timeout_seconds=timeout)
        if self.replay:
            setup = (self.replay.setup or None) if loop.setup is None else loop.setup
            loop = replace(loop, setup=setup, copy=())
        return replace(settings, diagnose=diagnose, loop=loop)

    def folder(self, root: Path, cwd: Path) -> Path:
        """Where the command starts. A job does at the top, wherever it was asked for."""
        return root if self.replay else cwd

    def with_own_tools(self) -> "Request":
        """A replay with the user's tools and packages in place of the job's."""
        if not (self.replay and self.replay.without_installs):
            return self
        edit = self.replay.edit
        edit = edit and replace(edit, command=edit.without_installs)
        own = replace(self.replay, setup="", tools={}, edit=edit)
        return replace(self, command=own.without_installs, replay=own)


class Notice(str):
    """News for a watcher that no report repeats, so it must outlast a display of progress."""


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
