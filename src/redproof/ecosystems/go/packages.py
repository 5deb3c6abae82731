"""Go's build cache goes by content and is safe to share. Its cache of test results is not."""

from pathlib import Path

from redproof.loop.project import Project, manifests
from redproof.loop.registry import ask
from redproof.loop.run_setup import RunSetup
from redproof.loop.toolchain import Toolchain


class Go(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._saved_flags: str | None = None
        if manifests(project.manifests, "go.mod"):
            # The variable would hide what `go env -w` has saved. In a module, go may download.
            self._saved_flags = ask(["go", "env", "GOFLAGS"], project, home.parent).strip()

    def configure(self, setup: RunSetup) -> None:
        if self._saved_flags is not None:
            # A cached pass would make a flaky test look steady.
            setup.env["GOFLAGS"] = f"-count=1 {setup.env.get('GOFLAGS', self._saved_flags)}".strip()
