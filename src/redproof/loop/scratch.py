"""Folders of our own: the temporary one of a workspace, and the cache that outlives it."""

# ruff: noqa: PTH101, PTH102, PTH112, PTH123, PTH208

import atexit
import contextlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from redproof.loop.processes import kill_marked

_PREFIX = "redproof-work-"
# With less, a build that fits on the user's disk may well fail in a checkout.
_AMPLE_BYTES = 2 << 30


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. Its lock dies with us, which tells the next redproof to sweep it."""
    from filelock import FileLock

    root = _temporary_root()
    _sweep_abandoned(root)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
    with FileLock(folder / "lock", thread_local=False):
        try:
            (folder / "owned").touch()
            yield folder
        finally:
            _dispose(folder)


def cache_folder(*parts: str) -> Path:
    """In the user's cache; where that cannot be written, in a private temporary folder."""
    import platformdirs

    root = Path(os.environ.get("REDPROOF_CACHE") or platformdirs.user_cache_dir("redproof"))
    with contextlib.suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    folder = (root if os.access(root, os.W_OK) else _temporary_cache()).joinpath(*parts).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def _temporary_cache() -> Path:
    held = contextlib.ExitStack()
    atexit.register(held.close)
    return held.enter_context(scratch_folder())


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


def move(source: Path, target: Path) -> None:
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def copy_tree(source: Path, target: Path, old_root: Path, new_root: Path) -> None:
    """Copy a file or merge a folder. No link in the copy leads back into `old_root`."""
    if os.path.lexists(source):
        _copy(str(source), str(target), old_root, new_root, is_new=False)


def _copy(source: str, target: str, old_root: Path, new_root: Path, *, is_new: bool) -> None:
    # In plain strings and few calls: node_modules has tens of thousands of files.
    status = os.lstat(source)
    if not (is_new or stat.S_ISDIR(status.st_mode)):
        remove(Path(target))
    if stat.S_ISLNK(status.st_mode):
        written = Path(source).readlink()
        meant = Path(os.path.normpath(Path(source).parent / written))
        if not meant.is_relative_to(old_root):
            written = meant
        elif written.is_absolute():
            written = new_root / meant.relative_to(old_root)
        Path(target).symlink_to(written)
    elif not os.access(source, os.R_OK):
        return  # nor could the user's own command read it
    elif stat.S_ISDIR(status.st_mode):
        is_new = is_new or not os.path.isdir(target)
        if is_new:
            os.mkdir(target, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
        for name in os.listdir(source):
            _copy(f"{source}/{name}", f"{target}/{name}", old_root, new_root, is_new=is_new)
    elif stat.S_ISREG(status.st_mode):
        with open(source, "rb", buffering=0) as old, open(target, "xb") as new:
            os.chmod(target, stat.S_IMODE(status.st_mode))
            shutil.copyfileobj(old, new)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def signature(path: Path | str) -> object:
    """Differs once the file has been written, replaced or given another mode."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_mode, status.st_ino


def make_writable(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
        for child in folder.iterdir():
            if child.is_dir() and not child.is_symlink():
                make_writable(child)


def _temporary_root() -> Path:
    """The usual one, unless another has much more room or programs cannot run from it."""
    folders = [Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/var/tmp")]
    return max(folders, key=_room)


def _room(folder: Path) -> int:
    # Our paths go into commands, where a space or a quote would break them.
    if not (re.fullmatch(r"[\w./+-]+", str(folder)) and os.access(folder, os.W_OK)):
        return -1
    if hasattr(os, "ST_NOEXEC") and os.statvfs(folder).f_flag & os.ST_NOEXEC:
        return 0
    return min(shutil.disk_usage(folder).free, _AMPLE_BYTES)


def _dispose(folder: Path) -> None:
    kill_marked(folder, folder)
    for child in folder.iterdir():
        if child.name not in ("lock", "owned"):  # last, so an interrupted removal is swept later
            remove(child)
    remove(folder)


def _sweep_abandoned(root: Path) -> None:
    from filelock import FileLock

    for folder in root.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # which a lock that is held also raises
            is_mine = not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()
            if is_mine and not folder.is_symlink() and (folder / "owned").exists():
                with FileLock(folder / "lock", timeout=0):
                    _dispose(folder)
