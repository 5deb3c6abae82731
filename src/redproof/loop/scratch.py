"""Folders of our own: the temporary one of a lab, and the cache that outlives it."""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from redproof.loop.processes import kill_marked

_PREFIX = "redproof-lab-"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. Its lock dies with us, which tells the next redproof to sweep it."""
    _sweep_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with (folder / "unlocked").open("w") as owner:
        try:
            fcntl.flock(owner, fcntl.LOCK_EX)
            (folder / "unlocked").rename(folder / "owner")
            yield folder
        finally:
            _dispose(folder)


def cache_folder(*parts: str) -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("REDPROOF_CACHE") or Path(base, "redproof"), *parts).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def remove(path: Path) -> None:
    """Delete whatever is at `path`, read-only folders included. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        make_writable(path)
        shutil.rmtree(path, ignore_errors=True)


def make_writable(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
        for child in folder.iterdir():
            if child.is_dir() and not child.is_symlink():
                make_writable(child)


def _dispose(folder: Path) -> None:
    kill_marked(folder)
    for child in folder.iterdir():
        if child.name != "owner":  # goes last, so that an interrupted removal is swept later
            remove(child)
    remove(folder)


def _sweep_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).resolve().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            with (folder / "owner").open() as owner:
                fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _dispose(folder)
