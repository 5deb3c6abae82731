"""What is run, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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
    wrappers: tuple[str, ...] = ()  # what the loop's shell is started behind, as `umask 022;`
    # Ignored files that it has or lacks against the rule, and sparse folders that it fills in.
    toggled: tuple[str, ...] = ()
    place: Place = "checkout"  # elsewhere it is a control, which only the red state can be


@dataclass(frozen=True)
class Run:
    world: World
    phase: Phase  # the last one that started
    exit_code: int | None  # None: timed out
    seconds: Mapping[Phase, float]  # setup includes switching the checkout
    log: Path  # stdout and stderr of that phase, capped
    checkout: Path  # where it ran; later runs reuse the folder
    folder: Path  # this run's own, named by $REDPROOF_RUN; injected modules write here
    tree: Path | None = None  # the user's, where that path led to the run's own files too
