"""Ask a package registry, and install from it, through the user's own client and settings."""

import dataclasses
import hashlib
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import cache_folder, remove

_ANSWER_SECONDS = 120


@dataclasses.dataclass(frozen=True)
class Answer:
    ok: bool = False
    out: str = ""
    err: str = ""
    timed_out: bool = False


def setting(command: list[str], project: Project, variables: Mapping[str, str] = {}) -> str:
    """As `ask`, for what does not change while the workspace is open."""
    key = tuple(command)
    if key not in project.answers:
        project.answers[key] = consult(command, project, variables=variables).out
    return project.answers[key]


def ask(command: list[str], project: Project, cwd: Path | None = None) -> str:
    """A read-only command's output; empty if it cannot run."""
    return consult(command, project, cwd).out


def consult(
    command: list[str], project: Project, cwd: Path | None = None, variables: Mapping[str, str] = {}
) -> Answer:
    """Run a command that changes nothing of the user's, by default in the user's folder."""
    env = {**project.environ, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONSAFEPATH": "1", **variables}
    env["COREPACK_ENABLE_AUTO_PIN"] = "0"  # or it writes to the user's package.json
    try:
        done = subprocess.run(
            command,
            cwd=cwd or project.cwd,
            env=env,
            input=b"",
            capture_output=True,
            timeout=min(_ANSWER_SECONDS, project.deadline - time.monotonic()),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Answer(timed_out=not isinstance(error, OSError))
    return Answer(done.returncode == 0, os.fsdecode(done.stdout), os.fsdecode(done.stderr))


def cached_install(
    setup: RunSetup,
    kind: tuple[str, ...],
    what: str,
    line: Callable[[Path], str],
    variables: Mapping[str, str] = {},
) -> Path:
    """The folder that `line(folder)` fills. It appears whole or not at all."""
    digest = hashlib.sha256(what.encode()).hexdigest()[:8]
    name = re.sub(r"[^\w.]+", "-", what.split()[0])[:80].strip("-")
    folder = cache_folder("packages", *kind) / f"{name}-{digest}"
    try:
        held = FileLock(f"{folder}.lock").acquire(max(0, setup.limit.seconds_for("setup")))
    except Timeout:
        raise setup.failure(f"Another redproof is still installing {name}.") from None
    with held:
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            remove(partial)
            partial.mkdir()
            # The installer must not run the code under study, which may be one of its own needs.
            env = {k: v for k, v in setup.env.items() if k != "PYTHONPATH"} | dict(variables)
            env |= {"REDPROOF_PYTHON_PLAN": "", "REDPROOF_INJECT": "", "PYTHONSAFEPATH": "1"}
            moves = {str(setup.root): str(setup.root)}
            installer = dataclasses.replace(setup, env=env, moves=moves)
            installer.require("setup", line(partial), setup.project.subfolder)
            partial.rename(folder)
        folder.touch()  # pruning drops what was used longest ago
    return folder
