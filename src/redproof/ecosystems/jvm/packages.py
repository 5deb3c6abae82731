"""Gradle gets a process of its own for each run, and no test results from its cache."""

from pathlib import Path

from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup
from redproof.loop.toolchain import Toolchain

# A shared daemon would outlive a time-out, or be killed in the middle of the user's own build.
# A cached pass would make a flaky test look steady.
_OPTIONS = "-Dorg.gradle.daemon=false -Dorg.gradle.caching=false"


class Gradle(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._needed = any(path.endswith((".gradle", ".gradle.kts")) for path in project.files)

    def configure(self, setup: RunSetup) -> None:
        if self._needed:
            setup.env["GRADLE_OPTS"] = f"{setup.env.get('GRADLE_OPTS', '')} {_OPTIONS}".strip()
