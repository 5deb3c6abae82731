"""What is run, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from redproof.ecosystems.site import Site

Phase = Literal["setup", "build", "loop"]
Place = Literal["checkout", "tree", "built tree"]


@dataclass(frozen=True)
class World:
    """Everything that we vary between runs. Equal worlds are the same experiment."""

    tree: str  # a git tree in the private repository: the files of the checkout
    commit: str  # what HEAD is there, for builds that ask git for a version
    command: str  # a shell line
    env: tuple[tuple[str, str | None], ...] = ()  # variables set, or with None unset
    packages: tuple[tuple[str, str | None], ...] = ()  # versions pinned, or with None removed
    tools: tuple[tuple[str, str], ...] = ()  # such as `python`, each with the program to use for it
    wrappers: tuple[str, ...] = ()  # what the loop's shell is started behind, as `umask 022;`
    # Ignored files that it has or lacks against the rule, and sparse folders that it fills in.
    toggled: tuple[str, ...] = ()
    place: Place = "checkout"  # elsewhere it is a control, which only the red state can be


@dataclass(frozen=True)
class Pace:
    """How steadily a run went, in seconds, and why it was stopped. See patience.py."""

    longest_test: float = 0
    longest_still: float = 0  # outside a test, with no sign of progress at all
    stalled: float = 0  # how long it had made no progress, if it was stopped for that
    in_a_test: bool = False  # where it stalled
    cut_short: bool = False  # it was stopped because a test had failed


@dataclass(frozen=True)
class Run:
    world: World
    phase: Phase  # the last one that started
    exit_code: int | None  # None: timed out
    seconds: Mapping[Phase, float]  # setup includes switching the checkout
    log: Path  # stdout and stderr of that phase, capped
    site: Site  # where it ran; later runs reuse the checkout
    pace: Pace = Pace()

    @property
    def folder(self) -> Path:
        """This run's own, named by $REDPROOF_RUN. Injected modules write here."""
        return self.site.folder
