"""Mounts that one command alone sees, on Linux. They need no privilege and no other program."""

import ctypes
import os
import re
import stat
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _SLAVE = 1, 32, 1 << 12, 1 << 14, 1 << 19
_KEPT_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec, which a remount may not drop
CHANGES = "changes-"  # starts the name of each folder that takes a mount's writes

# What fails only on such mounts: programs that raise their privileges, and some renames.
COMPLAINT = re.compile(
    r"sudo: .*(owned by uid|setuid|effective uid|no new privileges)|snap-confine|newuidmap"
    r"|[Cc]ross-device link|EXDEV|Value too large for defined data type"
)


@dataclass(frozen=True)
class Mount:
    """Shows `source`, as it was before any of the mounts, at `target`."""

    source: Path
    target: Path
    changes: Path | None = None  # copy-on-write: what is written goes here and not to `source`
    read_only: bool = False
    optional: bool = False


def copy_on_write(
    source: Path, target: Path, folder: Path, hidden: Iterable[str] = (), *, optional: bool = False
) -> Mount:
    """A view of `source` without the `hidden` paths. What is written to it stays in `folder`."""
    changes = Path(tempfile.mkdtemp(prefix=CHANGES, dir=folder))
    changes.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IRWXU)
    for name in hidden:
        (changes / name).parent.mkdir(parents=True, exist_ok=True)
        os.mknod(changes / name, stat.S_IFCHR, 0)  # overlayfs takes this for a deletion
    return Mount(source, target, changes, optional=optional)


def entering(mounts: Sequence[Mount], cwd: Path) -> Callable[[], None]:
    """What a child must call between fork and exec."""
    works = [
        mount.changes and Path(tempfile.mkdtemp(prefix=CHANGES, dir=mount.changes.parent))
        for mount in mounts
    ]
    return partial(_enter, ctypes.CDLL(None, use_errno=True), mounts, works, cwd)


def why_no_mounts(folder: Path) -> str | None:
    """Tries them in `folder`, whose file system must be able to hold what is written."""
    if sys.platform != "linux":
        return "this system has no copy-on-write mounts"
    trial = Path(tempfile.mkdtemp(dir=folder))
    (trial / "folder").mkdir()
    if can_mount([copy_on_write(trial, trial, folder)], trial, "rmdir folder && mkdir folder"):
        return None
    return "copy-on-write mounts are not allowed here"


def can_mount(mounts: Sequence[Mount], cwd: Path, line: str = ":") -> bool:
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", line],
            env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            capture_output=True,
            preexec_fn=entering(mounts, cwd),
        )
    except subprocess.SubprocessError:
        return False
    return done.returncode == 0


def _enter(
    libc: ctypes.CDLL, mounts: Sequence[Mount], works: Sequence[Path | None], cwd: Path
) -> None:
    options = "volatile"  # or unmounting would wait for the whole disk to be written
    if libc.unshare(_NEW_MOUNTS):
        # Only root may do that. Others get a user namespace, in which they keep their own ids.
        user, group = os.geteuid(), os.getegid()
        _check(libc.unshare(_NEW_USER | _NEW_MOUNTS))
        Path("/proc/self/setgroups").write_bytes(b"deny")
        Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
        Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))
        options += ",userxattr"
    _mount(libc, "none", Path("/"), _RECURSIVE | _SLAVE)
    handles = [
        [_handle(path) for path in (mount.source, mount.changes, work) if path]
        for mount, work in zip(mounts, works, strict=True)
    ]
    for mount, (source, *layers) in zip(mounts, handles, strict=True):
        try:
            if layers:
                folders = f"lowerdir={source},upperdir={layers[0]},workdir={layers[1]}"
                _mount(libc, "overlay", mount.target, 0, f"{folders},{options}")
            else:
                _mount(libc, source, mount.target, _BIND | _RECURSIVE)
            if mount.read_only:
                kept = os.statvfs(mount.target).f_flag & _KEPT_FLAGS
                _mount(libc, "none", mount.target, _REMOUNT | _BIND | _READ_ONLY | kept)
        except OSError:
            if not mount.optional:
                raise
    os.chdir(cwd)


def _handle(path: Path) -> str:
    """A name that later mounts do not hide, and that holds no comma or colon."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _mount(libc: ctypes.CDLL, source: str, target: Path, flags: int, overlay: str = "") -> None:
    kind, data = (b"overlay", overlay.encode()) if overlay else (None, None)
    _check(libc.mount(source.encode(), bytes(target), kind, ctypes.c_ulong(flags), data))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
