"""The differences between a green tree and a red one, and the trees that lie in between."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from redproof.code.hunks import Hunk, split_lines, undo, with_spacing
from redproof.git.command import Git
from redproof.git.trees import (
    Change,
    Entry,
    are_ids,
    changed_entries,
    edit_tree,
    read_blobs,
    write_blob,
)

_HEADERS = re.compile(
    rb"^index ([0-9a-f]+)\.\.([0-9a-f]+)|^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE
)
_PLAIN_FILE = "100"
# Larger files are undone whole: they are data, and would fill memory.
MAX_FILE_BYTES = 2 << 20
# Once a file is indented anew, a plain diff pairs its lines by accident, and no hunk makes sense
# alone. In these languages old and new indentation can be mixed, so lines are paired without it.
_BRACED = (
    ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".cs", ".php",
    ".c", ".h", ".cc", ".cpp", ".hpp",
)  # fmt: skip

Kind = Literal["lines", "file", "move", "mode"]


@dataclass(frozen=True, eq=False)
class ChangedFile:
    change: Change
    green: list[bytes] = field(repr=False)  # empty if absent or not text
    red: list[bytes] = field(repr=False)

    @property
    def path(self) -> str:
        return self.change.new_path


@dataclass(frozen=True)
class Difference:
    """The smallest thing that we undo. A whole file has one hunk that covers it."""

    file: ChangedFile
    kind: Kind
    hunks: tuple[Hunk, ...] = ()


class Delta:
    def __init__(self, git: Git, green: str, red: str) -> None:
        self.git, self.green, self.red = git, green, red
        self.files = (_remembered if are_ids(green, red) else _files)(git, green, red)
        self._blobs: dict[bytes, str] = {}
        self._trees: dict[frozenset[Difference], str] = {}

    def tree_without(self, differences: Iterable[Difference]) -> str:
        """The red tree with these differences undone."""
        undone = list(differences)
        if (key := frozenset(undone)) not in self._trees:
            self._trees[key] = self._tree_without(undone)
        return self._trees[key]

    def _tree_without(self, differences: list[Difference]) -> str:
        by_file = defaultdict(list)
        for difference in differences:
            by_file[difference.file].append(difference)
        edits: dict[str, Entry | None] = {file.path: None for file in by_file}
        for file, chosen in by_file.items():
            path, entry = self._undone(file, chosen)
            if entry:
                edits[path] = entry
        return edit_tree(self.git, self.red, edits)

    def _undone(self, file: ChangedFile, chosen: list[Difference]) -> tuple[str, Entry | None]:
        change, kinds = file.change, {difference.kind for difference in chosen}
        path = change.old_path if "move" in kinds else change.new_path
        if "file" in kinds or not change.old or not change.new:
            return path, change.old
        mode = change.old.mode if "mode" in kinds else change.new.mode
        if "lines" not in kinds:
            return path, Entry(mode, change.new.oid)
        content = content_without(file, chosen)
        if content not in self._blobs:
            self._blobs[content] = write_blob(self.git, content)
        return path, Entry(mode, self._blobs[content])


def _files(git: Git, green: str, red: str) -> Mapping[ChangedFile, list[Difference]]:
    changes = changed_entries(git, green, red, renames=True)
    texts = _texts(git, [entry for c in changes for entry in (c.old, c.new) if entry])
    hunks = _hunks_by_blobs(git, green, red) if changes else {}
    braced = [change for change in changes if change.new_path.endswith(_BRACED)]
    loose = _hunks_by_blobs(git, green, red, "--ignore-all-space") if braced else {}
    for old_oid, new_oid in {(c.old.oid, c.new.oid) for c in braced if c.old and c.new}:
        pair = old_oid, new_oid
        is_text = old_oid in texts and new_oid in texts and pair in loose
        if is_text and _size(loose[pair]) < 0.75 * _size(hunks.get(pair, ())):
            hunks[pair] = with_spacing(texts[old_oid], texts[new_oid], loose[pair])
    files = {}
    for change in changes:
        old, new = (texts.get(e.oid, []) if e else [] for e in (change.old, change.new))
        file = ChangedFile(change, old, new)
        files[file] = _differences(file, hunks, texts)
    return files


_remembered = lru_cache(maxsize=8)(_files)


def content_without(file: ChangedFile, differences: Iterable[Difference]) -> bytes:
    hunks = [hunk for d in differences if d.file is file for hunk in d.hunks]
    return undo(file.green, file.red, hunks)


def _texts(git: Git, entries: list[Entry]) -> dict[str, list[bytes]]:
    oids = "".join(f"{entry.oid}\n" for entry in entries if entry.mode.startswith(_PLAIN_FILE))
    listing = git.text("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=oids.encode())
    sizes = (line.split() for line in listing.splitlines())
    small = [oid for oid, size in sizes if size.isdigit() and int(size) <= MAX_FILE_BYTES]
    return {
        oid: split_lines(data) for oid, data in read_blobs(git, small).items() if b"\0" not in data
    }


def _size(hunks: Iterable[Hunk]) -> int:
    return sum(len(hunk.old) + len(hunk.new) for hunk in hunks)


def _hunks_by_blobs(
    git: Git, green: str, red: str, *spacing: str
) -> dict[tuple[str, str], list[Hunk]]:
    """Keyed by blob ids, which spares us git's quoting of paths."""
    options = ("-r", "-p", "-U0", "--full-index", "--find-renames", "--histogram", *spacing)
    diff = git.run(
        "-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", "diff-tree", *options, green, red
    )
    found: dict[tuple[str, str], list[Hunk]] = {}
    hunks: list[Hunk] = []
    for match in _HEADERS.finditer(diff):
        if match[1]:
            hunks = found[match[1].decode(), match[2].decode()] = []
        else:
            hunks.append(Hunk(_lines(match[3], match[4]), _lines(match[5], match[6])))
    return found


def _lines(first: bytes, count: bytes | None) -> range:
    size = 1 if count is None else int(count)
    start = int(first) - 1 if size else int(first)  # an empty side names the line before it
    return range(start, start + size)


def _differences(
    file: ChangedFile, hunks: dict[tuple[str, str], list[Hunk]], text: Container[str]
) -> list[Difference]:
    old, new = file.change.old, file.change.new
    whole = Difference(file, "file", (Hunk(range(len(file.green)), range(len(file.red))),))
    if not old or not new:
        return [whole]
    moved = [Difference(file, "move")] if file.change.old_path != file.path else []
    lines = hunks.get((old.oid, new.oid), [])
    if old.oid != new.oid and not (lines and old.oid in text and new.oid in text):
        return [whole, *moved]
    mode = [Difference(file, "mode")] if old.mode != new.mode else []
    return [*(Difference(file, "lines", (hunk,)) for hunk in lines), *moved, *mode]
