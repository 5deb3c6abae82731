"""Run a command where it stands, with no checkout, and with the runners' reporters attached."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from redproof.ecosystems.site import Site
from redproof.git.command import Git
from redproof.loop.injection import with_startup
from redproof.loop.recording import attach
from redproof.loop.world import Run, World

# Runs a shell line in a folder with these variables, and logs its output. None: it timed out.
Execute = Callable[[str, Path, Mapping[str, str], Path], int | None]


@contextmanager
def in_place(command: str, folder: Path, execute: Execute) -> Iterator[Run]:
    """The command prints and writes just what it would without us. No fence is checked.

    Reading the run is left to the caller, since that takes time which a green run need not spend.
    """
    root, files = _project(folder)
    subfolder = "/".join(folder.resolve().relative_to(root).parts)
    with tempfile.TemporaryDirectory(prefix="redproof-run-", ignore_cleanup_errors=True) as name:
        site = Site(
            root=root, tree=root, subfolder=subfolder, files=files, folder=Path(name), in_place=True
        )
        line, env = with_startup(command, attach(site, os.environ))
        log, started = site.folder / "loop.log", time.monotonic()
        code = execute(line, folder, env, log)
        seconds = time.monotonic() - started
        yield Run(World("", "", command), "loop", code, {"loop": seconds}, log, site)


def _project(folder: Path) -> tuple[Path, frozenset[str]]:
    """Outside a repository, the folder itself and what lies directly in it."""
    top = Git(folder).attempt("rev-parse", "--show-toplevel")
    if top.returncode:
        return folder.resolve(), frozenset(path.name for path in folder.iterdir())
    root = Path(os.fsdecode(top.stdout.removesuffix(b"\n"))).resolve()
    return root, frozenset(os.fsdecode(Git(root).attempt("ls-files", "-z").stdout).split("\0"))
