"""Folders of our own: the temporary one of a workspace, and the cache that outlives it."""

import contextlib
import fcntl
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from redproof.loop.processes import kill_marked

_PREFIX = "redproof-work-"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. Its lock dies with us, which tells the next redproof to sweep it."""
    _sweep_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_temporary_root())).resolve()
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


def copy_tree(source: Path, target: Path, old_root: Path, new_root: Path) -> None:
    """Copy a file or merge a folder. No link in the copy leads back into `old_root`."""
    if source.is_symlink():
        remove(target)
        written = source.readlink()
        meant = Path(os.path.normpath(source.parent / written))
        if not meant.is_relative_to(old_root):
            written = meant
        elif written.is_absolute():
            written = new_root / meant.relative_to(old_root)
        target.symlink_to(written)
    elif source.is_dir():
        target.mkdir(exist_ok=True)
        for child in source.iterdir():
            copy_tree(child, target / child.name, old_root, new_root)
    elif source.is_file():
        target.unlink(missing_ok=True)
        shutil.copy2(source, target)


def make_writable(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
        for child in folder.iterdir():
            if child.is_dir() and not child.is_symlink():
                make_writable(child)


def _temporary_root() -> Path:
    """Our paths go into commands and `#!` lines, where a space or a quote would break them."""
    usual = Path(tempfile.gettempdir()).resolve()
    return usual if re.fullmatch(r"[\w./+-]+", str(usual)) else Path("/tmp").resolve()


def _dispose(folder: Path) -> None:
    kill_marked(folder, folder)
    for child in folder.iterdir():
        if child.name != "owner":  # goes last, so that an interrupted removal is swept later
            remove(child)
    remove(folder)


def _sweep_abandoned() -> None:
    for folder in _temporary_root().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            with (folder / "owner").open() as owner:
                fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _dispose(folder)
