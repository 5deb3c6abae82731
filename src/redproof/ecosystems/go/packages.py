"""Go's build cache goes by content and is safe to share. Its cache of test results is not."""

import shutil
import subprocess
from pathlib import Path

from redproof.loop.project import Project, manifests
from redproof.loop.run_setup import RunSetup


class Go:
    def __init__(self, project: Project, home: Path) -> None:
        self._saved_flags: str | None = None
        if manifests(project.files, "go.mod") and shutil.which("go"):
            # The variable would hide what `go env -w` has saved.
            done = subprocess.run(["go", "env", "GOFLAGS"], cwd=home.parent, capture_output=True)
            self._saved_flags = done.stdout.decode(errors="replace").strip()

    def tidy(self) -> list[str]:
        return []

    def provide(self, setup: RunSetup) -> None:
        if self._saved_flags is not None:
            # A cached pass would make a flaky test look steady.
            setup.env["GOFLAGS"] = f"-count=1 {setup.env.get('GOFLAGS', self._saved_flags)}".strip()

    def finish(self, setup: RunSetup) -> None:
        pass
