"""What a unified diff does to a tree, learnt by applying it to copies of the files it names."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from redproof.git.command import Git
from redproof.text import one_line

MAX_PATCH_BYTES = 16 << 20
MAX_PATCH_FILES = 2000

_PLAIN_HEADER = re.compile(rb"^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+).*\n(?=@@ )", re.MULTILINE)
_NO_PREFIX = re.compile(rb"^diff --git (.+) \1\r?$", re.MULTILINE)
_NOT_SHOWN = re.compile(rb"^(Only in .*|(Binary files|Files|Symbolic links) .* differ)\r?$", re.M)
_ONE_SIDED_HUNK = re.compile(rb"^@@ .*,0 .*@@", re.MULTILINE)
# No line of a hunk starts like these, and the two that name the files come before one.
_HEADERS = re.compile(
    rb"^(?:diff --git |index |(?:new|deleted|old) (?:file )?mode |(?:rename|copy) (?:from|to) "
    rb"|--- .*\n\+\+\+ (?=.*\n@@ )).*",
    re.MULTILINE,
)
_TRAILING_BLANKS = re.compile(rb"(?<![ \t])[ \t]++(?=\r?$)", re.MULTILINE)
_NO_FILE = b"/dev/null"


class Unusable(Exception):
    """The diff cannot be assessed; the message completes "The patch ..."."""


@dataclass(frozen=True)
class FileChange:
    """A rename is a deletion and an addition."""

    path: str
    old: bytes | None
    new: bytes | None
    mode_changed: bool = False


@dataclass(frozen=True)
class Applied:
    changes: tuple[FileChange, ...]
    already: bool  # the tree holds the new side


def apply_patch(root: Path, patch: str) -> Applied:
    """Both sides of each file that `patch` changes. Nothing under `root` is written."""
    data = patch.removeprefix("\ufeff").encode(errors="surrogateescape")
    if not data.strip():
        raise Unusable("is empty")
    if len(data) > MAX_PATCH_BYTES:
        raise Unusable(f"is larger than {MAX_PATCH_BYTES >> 20} MiB")
    if hidden := _NOT_SHOWN.search(data):
        raise Unusable(f"does not show all that it changes ({_text(hidden[1])})")
    errors = []
    for reverse in (False, True):
        for text, options in _readings(root, data):
            found = _attempt(root, text, [*options, *(["--reverse"] if reverse else [])])
            if isinstance(found, str):
                errors.append(found)
            elif not found:
                raise Unusable("changes nothing")
            elif reverse:
                swapped = (FileChange(c.path, c.new, c.old, c.mode_changed) for c in found)
                return Applied(tuple(swapped), already=True)
            else:
                return Applied(tuple(found), already=False)
    raise Unusable(f"does not apply to the working tree ({errors[0]})")


def _readings(root: Path, data: bytes) -> Iterator[tuple[bytes, list[str]]]:
    """The diff as given, then as it was before an editor or a shell saved it."""
    data += b"" if data.endswith(b"\n") else b"\n"
    data = _HEADERS.sub(lambda header: _TRAILING_BLANKS.sub(_name_end, header[0]), data)
    strip = ["-p0"] if _NO_PREFIX.search(data) else []
    if not re.search(rb"^diff --git ", data, re.MULTILINE):
        data = _PLAIN_HEADER.sub(lambda header: _plain_header(root, header), data)
    yield data, strip
    unix = data.replace(b"\r\n", b"\n")
    # Without context, git can put a pure insertion or deletion in the wrong place.
    no_context = [] if _ONE_SIDED_HUNK.search(data) else ["--unidiff-zero"]
    yield unix, [*strip, *no_context]
    yield unix, [*strip, "--ignore-whitespace", "--recount"]
    yield _TRAILING_BLANKS.sub(b"", unix), [*strip, "--ignore-whitespace"]


def _name_end(blanks: re.Match[bytes]) -> bytes:
    """git ends a name that holds a space with a tab; blanks after that are an editor's."""
    up_to_tab, tab, _ = blanks[0].partition(b"\t")
    return up_to_tab + tab if tab and blanks.string.startswith(b"--- ") else b""


def _plain_header(root: Path, header: re.Match[bytes]) -> bytes:
    """`diff -u` names two files, of which one is in the tree, with or without a prefix."""
    old, new = (side.strip() for side in header.groups())
    if old.startswith(b'"') or new.startswith(b'"'):
        return header[0]
    names = [
        os.fsdecode(side).removeprefix(f"{root}/").removeprefix("./")
        for side in (new, old)
        if side != _NO_FILE
    ]
    if len(names) == 2 and names[0].startswith(names[1]):  # a.py and a.py.new
        names.reverse()
    stripped = [name.partition("/")[2] for name in names]
    if all(name.startswith(("a/", "b/")) for name in names):
        names = stripped
    elif len(set(names)) == 2:
        names += stripped
    present = (n for n in names if not os.path.isabs(n) and os.path.isfile(root / n))  # noqa: PTH113, PTH117
    path = os.fsencode(next(present, names[0] if names else ""))
    return b"--- %b\t\n+++ %b\t\n" % (
        old if old == _NO_FILE else b"a/" + path,
        new if new == _NO_FILE else b"b/" + path,
    )


def _attempt(root: Path, patch: bytes, options: list[str]) -> list[FileChange] | str:
    """The changes, or git's complaint."""
    with tempfile.TemporaryDirectory(prefix="redproof-patch-") as name:
        scratch = Path(name).resolve()
        git = Git(scratch)
        alone = {
            "GIT_CEILING_DIRECTORIES": str(scratch.parent),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        paths: set[str] = set()
        for side in ([], ["--reverse"]):  # each lists one name of a rename
            reading = [option for option in options if option != "--reverse"]
            done = git.attempt("apply", "--numstat", "-z", *reading, *side, stdin=patch, env=alone)
            if done.returncode:
                return _text(done.stderr)
            rows = done.stdout.split(b"\0")[:-1]
            paths.update(os.fsdecode(row.split(b"\t", 2)[-1]) for row in rows)
        if len(paths) > MAX_PATCH_FILES:
            raise Unusable(f"changes more than {MAX_PATCH_FILES} files")
        for path in sorted(paths):
            _copy(root, scratch, path)
        before = {path: _state(scratch, path) for path in sorted(paths)}
        done = git.attempt("apply", "--whitespace=nowarn", *options, stdin=patch, env=alone)
        if done.returncode:
            return _text(done.stderr)
        return [
            FileChange(path, old[0], new[0], None not in (old[0], new[0]) and old[1] != new[1])
            for path, old in before.items()
            if (new := _state(scratch, path)) != old
        ]


def _copy(root: Path, scratch: Path, path: str) -> None:
    name = PurePosixPath(path)
    if name.is_absolute() or ".." in name.parts or ".git" in map(str.lower, name.parts):
        raise Unusable(f"names a path outside the working tree ({path})")
    if any((root / part).is_symlink() for part in (name, *name.parents[:-1])):
        raise Unusable(f"changes or passes through a symbolic link ({path})")
    if (root / name).is_dir():
        raise Unusable(f"changes a submodule or a folder ({path})")
    if (root / name).is_file():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, scratch / name)


def _state(scratch: Path, path: str) -> tuple[bytes | None, bool]:
    file = scratch / path
    if file.is_symlink() or file.is_dir():
        raise Unusable(f"adds a symbolic link or a submodule ({path})")
    if not file.exists():
        return None, False
    return file.read_bytes(), bool(file.stat().st_mode & stat.S_IXUSR)


def _text(output: bytes) -> str:
    return one_line(
        output.decode(errors="replace").replace("error: ", "").replace("\n", "; ")
    ).rstrip(";")
