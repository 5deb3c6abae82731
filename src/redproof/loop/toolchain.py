"""What each language needs in order to run a checkout's code, and not the user's."""

from pathlib import Path
from typing import Protocol

from redproof.ecosystems.table import parts
from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup
from redproof.loop.vendored import Vendored


class Toolchain(Protocol):
    """Each checkout has its own instances, and `home` for what they keep outside it."""

    def __init__(self, project: Project, home: Path) -> None: ...

    def tidy(self) -> list[str]:
        """Before a switch: undo the last run, and name the untracked paths that must survive."""

    def provide(self, setup: RunSetup) -> None:
        """Put the dependencies in place. The `setup` setting runs after this."""

    def finish(self, setup: RunSetup) -> None:
        """Apply the world's package versions, and name the builds that the loop needs."""


def create(project: Project, home: Path) -> list[Toolchain]:
    return [kind(project, home) for kind in (*parts("toolchain"), Vendored)]
