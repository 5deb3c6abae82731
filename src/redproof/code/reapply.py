"""Carry a cure that works on the culprit commit over to today's red state."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

from redproof.code.hunks import carry, hunks_between, join_lines, split_lines
from redproof.git.command import Git
from redproof.git.patches import DoesNotApply, apply_diff
from redproof.git.trees import (
    Change,
    Entry,
    changed_entries,
    edit_tree,
    list_tree,
    read_blobs,
    write_blob,
)

MAX_FILES = 500

# Below this likeness, a line is another line and not the same one touched up.
MIN_LIKENESS = 0.6
MAX_CONTEXT = 3
_WORDS = re.compile(rb"\w+|\s+|.", re.DOTALL)

# Code that has left its file is looked for in at most this many others of its type.
MAX_FILES_SEARCHED = 2000
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_PATH = re.compile(r'^(?:\+\+\+ "?b/|--- "?a/)([^\t\r\n"]+)', re.MULTILINE)
_HUNK_START = re.compile(rb"^@@ .*\n", re.MULTILINE)


def port(git: Git, base: str, cured: str, red: str) -> str | None:
    """`red` with the edits that took `base` to `cured`, if they still have a clear place."""
    since = changed_entries(git, base, red, renames=True)
    fates = {change.old_path: change for change in since if change.old}
    # Lines can only have moved to a file that has changed.
    entries = {c.new_path: c.new for c in since[:MAX_FILES] if c.new and _is_file(c.new)}
    blobs = read_blobs(git, [entry.oid for entry in entries.values()])
    files = {path: blobs[entry.oid] for path, entry in entries.items()}
    edits: dict[str, Entry | None] = {}
    for change in changed_entries(git, base, cured):
        fate = fates.get(change.old_path)
        if fate is None or change.new is None:
            edits[fate.new_path if fate else change.new_path] = change.new
        elif (edited := _redo(git, change, fate, files)) is not None:
            files |= edited
            edits |= {
                p: Entry(entries[p].mode, write_blob(git, data)) for p, data in edited.items()
            }
        else:
            return None
    return edit_tree(git, red, edits)


def _redo(git: Git, edit: Change, fate: Change, files: dict[str, bytes]) -> dict[str, bytes] | None:
    if not (edit.old and edit.new and _is_file(edit.old) and _is_file(edit.new)):
        return None
    blobs = read_blobs(git, [edit.old.oid, edit.new.oid])
    home = fate.new_path if fate.new else None
    return transplant(blobs[edit.old.oid], blobs[edit.new.oid], files, home)


def _is_file(entry: Entry) -> bool:
    return entry.mode.startswith("100")


@dataclass(frozen=True)
class _Spot:
    path: str
    span: range
    lines: list[bytes]


def transplant(
    before: bytes, after: bytes, files: Mapping[str, bytes], home: str | None
) -> dict[str, bytes] | None:
    """Those of `files` that change when the edit from `before` to `after` is made in them.

    `home` is the file that `before` has become. None means that some part has no one clear place.
    """
    source, edited = split_lines(before), split_lines(after)
    targets = {path: split_lines(data) for path, data in files.items()}
    spots = []
    for hunk in hunks_between(source, edited):
        replacement = edited[hunk.new.start : hunk.new.stop]
        spot = _place(source, hunk.old, replacement, targets, home)
        if spot is None:
            return None
        spots.append(spot)
    for spot in sorted(spots, key=lambda spot: spot.span.start, reverse=True):
        targets[spot.path][spot.span.start : spot.span.stop] = spot.lines
    return {spot.path: join_lines(targets[spot.path]) for spot in spots}


def _place(
    source: list[bytes],
    span: range,
    replacement: list[bytes],
    targets: Mapping[str, list[bytes]],
    home: str | None,
) -> _Spot | None:
    nearby = range(0)
    # An insertion has no lines of its own, so it goes by the line above it.
    anchor = span or range(max(span.start - 1, 0), span.start)
    wanted = source[anchor.start : span.start] + replacement
    lines = source[anchor.start : anchor.stop]
    if home is not None and home in targets:
        nearby = carry(anchor, hunks_between(source, targets[home]))
        if targets[home][nearby.start : nearby.stop] == lines:
            return _Spot(home, nearby, wanted)
    if moved := _find_moved(source, anchor, targets):
        path, found = moved
        now = targets[path][found.start : found.stop]
        return _Spot(path, found, _restyle(wanted, lines, now))
    if home is None or not nearby:
        return None
    found = _most_alike(lines, targets[home], nearby)
    merged = _merge_words(lines, wanted, targets[home][found.start : found.stop])
    return None if merged is None else _Spot(home, found, merged)


def _find_moved(
    source: list[bytes], span: range, targets: Mapping[str, list[bytes]]
) -> tuple[str, range] | None:
    """The one place with these lines, give or take indentation; context settles a tie."""
    bare = {path: [line.strip() for line in lines] for path, lines in targets.items()}
    for context in range(MAX_CONTEXT + 1):
        start = max(span.start - context, 0)
        needle = [line.strip() for line in source[start : span.stop + context]]
        if not any(needle):
            continue
        places = [
            (path, at + span.start - start)
            for path, lines in bare.items()
            for at, line in enumerate(lines)
            if line == needle[0] and lines[at : at + len(needle)] == needle
        ]
        if len(places) == 1:
            path, at = places[0]
            return path, range(at, at + len(span))
    return None


def _restyle(lines: list[bytes], was: list[bytes], now: list[bytes]) -> list[bytes]:
    """Give `lines` the change of indentation and line ends that took `was` to `now`."""
    old, new = next(((a, b) for a, b in zip(was, now, strict=True) if a.strip()), (b"", b""))
    old_indent, new_indent = (line[: len(line) - len(line.lstrip())] for line in (old, new))
    end = b"\r\n" if new.endswith(b"\r\n") else b"\n"
    return [
        (new_indent + line.removeprefix(old_indent) if line.strip() else b"").rstrip(b"\r\n") + end
        for line in lines
    ]


def _most_alike(lines: list[bytes], target: list[bytes], nearby: range) -> range:
    size = len(lines)
    if len(nearby) <= size or len(nearby) > 200:
        return nearby
    words = b"".join(lines).split()
    windows = [range(at, at + size) for at in range(nearby.start, nearby.stop - size + 1)]
    scored = [
        (SequenceMatcher(None, words, b"".join(target[w.start : w.stop]).split()).ratio(), -n)
        for n, w in enumerate([*windows, nearby])
    ]
    return [*windows, nearby][-max(scored)[1]]


def _merge_words(
    base: Sequence[bytes], ours: Sequence[bytes], theirs: Sequence[bytes]
) -> list[bytes] | None:
    """A three-way merge by words, for when both sides changed the same line."""
    original, edited, target = (_WORDS.findall(b"".join(side)) for side in (base, ours, theirs))
    if len(target) > 5000 or SequenceMatcher(None, original, target).ratio() < MIN_LIKENESS:
        return None
    since = hunks_between(original, target)
    for hunk in reversed(hunks_between(original, edited)):
        span = carry(hunk.old, since)
        if target[span.start : span.stop] != original[hunk.old.start : hunk.old.stop]:
            return None
        target[span.start : span.stop] = edited[hunk.new.start : hunk.new.stop]
    return split_lines(b"".join(target))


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
