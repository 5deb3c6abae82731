"""What each language needs in order to run a checkout's code, and not the user's."""

from pathlib import Path

from redproof.ecosystems.table import parts
from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup


class Toolchain:
    """Each checkout has its own instances, and `home` for what they keep outside it."""

    def __init__(self, project: Project, home: Path) -> None:
        self._project, self._home = project, home

    def tidy(self) -> list[str]:
        """Before a switch: undo the last run, and name the untracked paths that must survive."""
        return []

    def configure(self, setup: RunSetup) -> None:
        """Set the variables that every run needs. This writes nothing in the checkout."""

    def protect(self, setup: RunSetup) -> None:
        """For a control run, which gets nothing else: keep it from changing what is installed."""

    def provide(self, setup: RunSetup) -> None:
        """Put the dependencies in place. The `setup` setting runs after this."""

    def finish(self, setup: RunSetup) -> None:
        """Apply the world's package versions, and name the builds that the loop needs."""

    def built(self, setup: RunSetup) -> None:
        """Those builds have ended well, and the loop is next."""

    def fell_short(self, output: str) -> bool:
        """Whether a run failed for want of something that the next one will now be given."""
        return False


def kinds() -> list[type[Toolchain]]:
    return parts("toolchain")
