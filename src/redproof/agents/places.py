"""Where the hooks keep things, and file access that neither a link nor a pipe can turn on them.

Paths are text here and in all that the edit hook imports: pathlib is too slow to load.
"""

import os
import stat
from zlib import crc32

CLASSES = ".harness/classes"
MASSU = "massu.config.yaml"
TROUBLES = "troubles"
_NEVER_WAIT = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_NO_LINK = getattr(os, "O_NOFOLLOW", 0)


def project_root(folder: str) -> str:
    """The top of the working tree that holds `folder`.

    Outside git: the nearest folder with classes or settings, or else `folder` itself.
    """
    above = [os.path.realpath(folder)]
    while not os.path.lexists(os.path.join(above[-1], ".git")):
        if above[-1] == os.path.dirname(above[-1]):
            return next(filter(_is_project, above), above[0])
        above.append(os.path.dirname(above[-1]))
    return above[-1]


def _is_project(folder: str) -> bool:
    marks = (os.path.join(folder, name) for name in (CLASSES, "redproof.toml", MASSU))
    # Anyone can leave a file in a shared folder such as /tmp.
    return any(map(os.path.exists, marks)) and not os.stat(folder).st_mode & stat.S_ISVTX


def root_of(event: dict[str, object]) -> str:
    folder = event.get("cwd")
    return project_root(folder if isinstance(folder, str) and os.path.isdir(folder) else ".")


def hooks_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    base = os.environ.get("REDPROOF_CACHE") or os.path.join(base, "redproof")
    return os.path.join(base, "hooks")


def cache_folder(root: str) -> str:
    return os.path.join(hooks_folder(), f"{os.path.basename(root)[:40]}-{checksum(root):08x}")


def temp_folder() -> str:
    named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP"))
    return next((folder for folder in named if folder and os.path.isdir(folder)), "/tmp")


def checksum(text: str) -> int:
    return crc32(text.encode(errors="backslashreplace"))


def read_file(path: str, limit: int) -> bytes:
    """Raises OSError unless it is a regular file of at most `limit` bytes."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _NEVER_WAIT)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file", path)
        if status.st_size > limit:
            raise OSError(0, f"it is larger than {limit >> 10} KiB", path)
        return file.read(limit)


def open_own(path: str, flags: int) -> int:
    """Open a file in a folder that others may write to, only if it is this user's alone."""
    descriptor = os.open(path, flags | _NEVER_WAIT | _NO_LINK, 0o600)
    if not is_own(os.fstat(descriptor)):
        os.close(descriptor)
        raise OSError(0, "it is not a plain file of this user's", path)
    return descriptor


def is_own(status: os.stat_result) -> bool:
    owned = not hasattr(os, "geteuid") or status.st_uid == os.geteuid()
    return owned and stat.S_ISREG(status.st_mode) and status.st_nlink == 1


def note_trouble(root: str, kind: str, message: str) -> None:
    """Leave word for `doctor`, since a hook may say nothing. The latest of each kind is kept."""
    folder = os.path.join(cache_folder(root), TROUBLES)
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with open(os.path.join(folder, kind), "w", encoding="utf-8", errors="replace") as file:
            file.write(message[:500])
    except OSError:
        return  # `doctor` finds the cache unwritable by itself
