"""Make an old diff's change again, in a tree whose lines may have moved since."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from redproof.code.transplant import transplant
from redproof.git.command import Git
from redproof.git.patches import DoesNotApply, apply_diff
from redproof.git.trees import Entry, edit_tree, list_tree, read_blobs, write_blob

# Code that has left its file is looked for in at most this many others of its type.
MAX_FILES_SEARCHED = 2000
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_PATH = re.compile(r'^(?:\+\+\+ "?b/|--- "?a/)([^\t\r\n"]+)', re.MULTILINE)
_HUNK_START = re.compile(rb"^@@ .*\n", re.MULTILINE)


@dataclass(frozen=True)
class FileDiff:
    path: str  # empty if the diff has no lines to change
    text: str


def file_diffs(diff: str) -> list[FileDiff]:
    first, *rest = _FILE_START.split(diff)
    pieces = [(piece, _PATH.search(piece)) for piece in rest or [first]]
    return [FileDiff(found[1] if found else "", piece) for piece, found in pieces]


def replay(git: Git, tree: str, diffs: list[FileDiff]) -> str | None:
    """`tree` with the changes made, or None if one has no clear place. The result is a guess."""
    for diff in diffs:
        changed = _replay_file(git, tree, diff)
        if changed is None:
            return None
        tree = changed
    return tree


def _replay_file(git: Git, tree: str, diff: FileDiff) -> str | None:
    with suppress(DoesNotApply):
        return apply_diff(git, tree, diff.text)
    with suppress(DoesNotApply):
        apply_diff(git, tree, diff.text, "--reverse")
        return tree  # this part is still in place
    entries = {p: e for p, e in list_tree(git, tree).items() if e.mode.startswith("100")}
    ending = posixpath.splitext(diff.path)[1]
    alike = [path for path in entries if ending and path.endswith(ending)]
    for paths in ([diff.path] if diff.path in entries else [], alike[:MAX_FILES_SEARCHED]):
        blobs = read_blobs(git, (entries[path].oid for path in paths))
        if edited := _transplanted(diff, {path: blobs[entries[path].oid] for path in paths}):
            edits = {p: Entry(entries[p].mode, write_blob(git, new)) for p, new in edited.items()}
            return edit_tree(git, tree, edits)
    return None


def _transplanted(diff: FileDiff, files: dict[str, bytes]) -> dict[str, bytes] | None:
    edited: dict[str, bytes] = {}
    for before, after in _hunks(diff.text):
        made = transplant(before, after, files | edited, diff.path) if before else None
        if made is None:
            return None
        edited |= made
    return edited


def _hunks(text: str) -> Iterator[tuple[bytes, bytes]]:
    for hunk in _HUNK_START.split(text.encode(errors="surrogateescape"))[1:]:
        lines = hunk.split(b"\n")
        yield (
            b"".join(line[1:] + b"\n" for line in lines if line.startswith((b" ", b"-"))),
            b"".join(line[1:] + b"\n" for line in lines if line.startswith((b" ", b"+"))),
        )
