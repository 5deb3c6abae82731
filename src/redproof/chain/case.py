"""What every step of a chain works with, and the ways in which a step can end."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.config import Settings, load_settings
from redproof.git.command import Git
from redproof.memory.progress import Progress
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.repair import RedState
from redproof.model.request import Watcher
from redproof.repair.red_state import private_repository, restore
from redproof.repair.reviewers.person import PersonReviewer


@dataclass(frozen=True)
class Case:
    git: Git
    cwd: Path
    memory: Memory
    settings: Settings  # the user's own: no patch is ever applied to their tree
    watcher: Watcher
    person: PersonReviewer | None = None  # reviews in place of those in the settings
    kept_workshop: Callable[[RedState], Git] | None = None

    @classmethod
    def open(cls, git: Git, cwd: Path, watcher: Watcher) -> "Case":
        return cls(git, cwd, Memory.open(git), load_settings(git.root), watcher)

    @contextmanager
    def workshop(self, red: RedState) -> Iterator[Git]:
        """A private repository that holds the red state."""
        if self.kept_workshop:
            yield self.kept_workshop(red)
            return
        with private_repository(self.git, red.commit) as private:
            restore(self.memory, red, private)
            yield private

    @contextmanager
    def keeping_workshops(self) -> Iterator["Case"]:
        """This case, for several steps in a row, which then share one repository and checkout."""
        with ExitStack() as kept:
            once = cache(lambda red: kept.enter_context(self.workshop(red)))
            yield dataclasses.replace(self, kept_workshop=once)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.git.root).as_posix()


def failure_of(progress: Progress) -> tuple[Diagnosis, RedState]:
    assert progress.diagnosis and progress.red, "every step after the diagnosis has both"
    return progress.diagnosis, progress.red


def stop(progress: Progress, reason: str, gated_on: str) -> Progress:
    incident = records.stopped(progress.incident, reason, gated_on)
    return replace(progress, incident=incident, state="running", step="remember")


def noted(progress: Progress, **fields: object) -> Progress:
    """`progress` with these fields of its record set."""
    return replace(progress, incident=replace(progress.incident, **fields))
