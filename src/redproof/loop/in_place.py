"""Run a command where it stands, with no checkout, and read what it did."""

import os
import selectors
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from redproof.config import TriageSettings
from redproof.ecosystems.site import Site
from redproof.git.command import Git
from redproof.loop.capped_log import CappedLog
from redproof.loop.injection import with_startup
from redproof.loop.outcome import Outcome, read_outcome
from redproof.loop.recording import attach
from redproof.loop.world import Run, World

# Runs a shell line in a folder with these variables, logs its output, and gives its exit code.
Execute = Callable[[str, Path, Mapping[str, str], CappedLog], int]

_POLL_SECONDS = 0.02


def passing_through(line: str, folder: Path, env: Mapping[str, str], log: CappedLog) -> int:
    """It reads our input and gets our terminal's signals. Its output goes on to ours."""
    shell = shutil.which("bash") or "/bin/sh"
    pipe = subprocess.PIPE
    with (
        subprocess.Popen([shell, "-c", line], cwd=folder, env=env, stdout=pipe, stderr=pipe) as run,
        selectors.DefaultSelector() as selector,
    ):
        for theirs, ours in ((run.stdout, sys.stdout), (run.stderr, sys.stderr)):
            assert theirs
            selector.register(theirs, selectors.EVENT_READ, ours.buffer)
        # The end of the output is no guide: a daemon may hold the pipe.
        while selector.get_map():
            has_ended = run.poll() is not None
            ready = selector.select(0 if has_ended else _POLL_SECONDS)
            for key, _ in ready:
                if data := os.read(key.fd, 1 << 16):
                    log.add(data)
                    key.data.write(data)
                    key.data.flush()
                else:
                    selector.unregister(key.fileobj)
            if has_ended and not ready:
                break
    return run.returncode if run.returncode >= 0 else 128 - run.returncode


def record(
    command: str,
    folder: Path,
    settings: TriageSettings = TriageSettings(),  # noqa: B008
    execute: Execute = passing_through,
) -> Outcome:
    """The command prints and writes just what it would without us. No fence is checked."""
    root, files = _project(folder)
    subfolder = "" if folder.resolve() == root else folder.resolve().relative_to(root).as_posix()
    with tempfile.TemporaryDirectory(prefix="redproof-run-") as name:
        site = Site(
            root=root, tree=root, subfolder=subfolder, files=files, folder=Path(name), in_place=True
        )
        line, env = with_startup(command, attach(site, os.environ))
        log, started = site.folder / "loop.log", time.monotonic()
        with CappedLog(log) as capped:
            code = execute(line, folder, env, capped)
        seconds = time.monotonic() - started
        run = Run(World("", "", command), "loop", code, {"loop": seconds}, log, site)
        return read_outcome(run, settings)


def _project(folder: Path) -> tuple[Path, frozenset[str]]:
    """Outside a repository, the folder itself and what lies directly in it."""
    top = Git(folder).attempt("rev-parse", "--show-toplevel")
    if top.returncode:
        return folder.resolve(), frozenset(path.name for path in folder.iterdir())
    root = Path(os.fsdecode(top.stdout.removesuffix(b"\n"))).resolve()
    return root, frozenset(os.fsdecode(Git(root).attempt("ls-files", "-z").stdout).split("\0"))
