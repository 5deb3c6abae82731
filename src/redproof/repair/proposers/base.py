"""What a proposer is given, and what it hands back. It applies nothing."""

from dataclasses import dataclass
from typing import Protocol

from redproof.git.command import Git
from redproof.model.diagnosis import Diagnosis


@dataclass(frozen=True)
class Failed:
    """An earlier attempt, and what was wrong with it."""

    kind: str
    diff: str
    problems: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Task:
    diagnosis: Diagnosis
    git: Git  # private, with no files checked out: objects may be written to it freely
    red_tree: str
    subfolder: str = ""  # where the loop runs, from the top of the tree
    earlier: tuple[Failed, ...] = ()


@dataclass(frozen=True)
class Proposal:
    diff: str  # untrusted; for `git apply` at the top of the red tree
    approach: str  # one line for the record; no reviewer sees it


@dataclass(frozen=True)
class Declined:
    """No diff to offer. This spends no attempt."""

    reason: str


class Proposer(Protocol):
    @property
    def kind(self) -> str:
        """One word. Each kind is tried at most once for an incident."""

    @property
    def model(self) -> str | None:
        """The model that writes the diff, if one does and is known."""

    def propose(self, task: Task) -> Proposal | Declined:
        """A time-out, a spent budget or a useless answer is `Declined`, not an exception."""
