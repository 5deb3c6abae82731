"""Gradle gets a process of its own for each run, and no test results from its cache."""

from pathlib import Path

from redproof.loop.job import Job
from redproof.loop.project import Project

# A shared daemon would outlive a time-out, or be killed in the middle of the user's own build.
# A cached pass would make a flaky test look steady.
_OPTIONS = "-Dorg.gradle.daemon=false -Dorg.gradle.caching=false"


class Gradle:
    def __init__(self, project: Project, home: Path) -> None:
        self._needed = any(path.endswith((".gradle", ".gradle.kts")) for path in project.files)

    def tidy(self) -> list[str]:
        return []

    def provide(self, job: Job) -> None:
        if self._needed:
            job.env["GRADLE_OPTS"] = f"{job.env.get('GRADLE_OPTS', '')} {_OPTIONS}".strip()

    def finish(self, job: Job) -> None:
        pass
