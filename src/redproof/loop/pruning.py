"""Keep redproof's cache within its size, by dropping what was used longest ago."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from redproof.errors import BadInput
from redproof.loop.scratch import cache_folder, remove

DEFAULT_MEGABYTES = 2048
# Nothing that was used so lately is dropped, as another redproof may be using it now.
RECENT_SECONDS = 3600
_ENTRIES = ("bytecode/*", "packages/*/*/*")


def prune_cache() -> None:
    """At most once an hour, since it has to measure everything."""
    root, now = cache_folder(), time.time()
    stamp = root / "pruned"
    room = _limit()
    with contextlib.suppress(OSError):  # another redproof may be at it too
        if stamp.exists() and 0 <= now - stamp.stat().st_mtime < RECENT_SECONDS:
            return
        stamp.touch()
        paths = (path for each in _ENTRIES for path in root.glob(each) if path.suffix != ".lock")
        for used, path in sorted(((_last_used(path), path) for path in paths), reverse=True):
            room -= sum(_sizes(path))
            if room < 0 and now - used > RECENT_SECONDS:
                remove(path.rename(f"{path}.pruned"))  # or half of it would pass for an install


def _limit() -> int:
    megabytes = os.environ.get("REDPROOF_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not (megabytes.isdecimal() and len(megabytes) < 10):
        raise BadInput(f"REDPROOF_CACHE_MB is {megabytes[:40]!r}.", "Set it to a whole number.")
    return int(megabytes) << 20


def _last_used(path: Path) -> float:
    """An install is touched at each use. Measuring a folder would refresh its access time."""
    status = path.lstat()
    return status.st_mtime if path.is_dir() else max(status.st_mtime, status.st_atime)


def _sizes(path: Path) -> Iterator[int]:
    yield path.lstat().st_size
    for folder, _, files in os.walk(path):
        yield from (Path(folder, name).lstat().st_size for name in files)
