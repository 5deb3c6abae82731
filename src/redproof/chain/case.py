"""What every step of a chain works with, and the ways in which a step can end."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.config import Settings, load_settings
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.memory import state_branch
from redproof.memory.origins import origin_of
from redproof.memory.progress import Progress
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.repair import RedState
from redproof.model.request import Watcher
from redproof.repair.reviewers.person import PersonReviewer


@dataclass(frozen=True)
class Case:
    git: Git
    cwd: Path
    memory: Memory
    settings: Settings  # the user's own: no patch is ever applied to their tree
    watcher: Watcher
    person: PersonReviewer | None = None  # reviews in place of those in the settings
    attended: bool = False  # a person is at the terminal, to be asked where no reviewer answers
    shown: Progress | None = None  # what this process has verified, and shown to that person
    snapshot: Snapshot | None = None  # of the red state, while steps are being taken

    @classmethod
    def open(cls, git: Git, cwd: Path, watcher: Watcher) -> "Case":
        return cls(git, cwd, Memory.open(git), load_settings(git.root), watcher)

    def where_it_ran(self, progress: Progress) -> "Case":
        """A chain's record belongs beside its report and logs, which may be in another worktree."""
        worktree = origin_of(self.memory, progress.incident.id).worktree
        if not worktree or Path(worktree) == self.git.root or state_branch.was_used(self.memory):
            return self
        git = Git(Path(worktree))
        is_there = (git.root / ".git").exists() and git.succeeds("rev-parse", "--git-dir")
        if not is_there or (memory := Memory.open(git)).private != self.memory.private:
            return self
        settings = load_settings(git.root)
        return dataclasses.replace(self, git=git, memory=memory, settings=settings, snapshot=None)

    @contextmanager
    def holding(self, red: RedState) -> Iterator["Case"]:
        """This case with a snapshot of `red`: the one that it has, or else the stored one."""
        if self.snapshot and self.snapshot.red == red:
            yield self
            return
        with Snapshot.restore(self.git, self.memory, red) as snapshot:
            yield dataclasses.replace(self, snapshot=snapshot)

    @property
    def private(self) -> Git:
        """The repository that holds the red state."""
        assert self.snapshot, "only inside `holding`"
        return self.snapshot.git

    @property
    def red(self) -> RedState:
        assert self.snapshot, "only inside `holding`"
        return self.snapshot.red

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
