"""A virtual environment with only pip, as a CI runner's Python is. Runs get layers over it."""

import hashlib
from pathlib import Path

from filelock import FileLock

from redproof.loop.project import Project
from redproof.loop.registry import ask, consult
from redproof.loop.scratch import cache_folder, remove

_DESCRIBE = "import os, sys; print(os.path.realpath(sys.executable), sys.version)"


def empty_environment(python: str, project: Project) -> Path | None:
    """None if that Python cannot make one."""
    digest = hashlib.sha256(ask([python, "-I", "-c", _DESCRIBE], project).encode()).hexdigest()
    folder = cache_folder("packages", "python", "empty") / digest[:12]
    with FileLock(f"{folder}.lock"):
        if not (folder / "bin/pip").exists():
            remove(folder)
            if not consult([python, "-I", "-m", "venv", str(folder)], project).ok:
                return None
        folder.touch()  # pruning drops what was used longest ago
    return folder
