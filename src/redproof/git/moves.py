"""Give an old tree today's layout, so that today's tests find its files."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable

from redproof.git.command import Git
from redproof.git.trees import Entry, edit_tree, list_tree, write_blob

_LINK = "120000"
# A name that more files than this share, such as `index.js`, tells nothing.
MAX_NAMESAKES = 20


def in_layout_of(git: Git, tree: str, today: str) -> str:
    """What has moved since is moved, and leaves a link for the old build files to follow."""
    files = list_tree(git, tree)
    edits: dict[str, Entry | None] = {}
    for old, new in moves(files, list_tree(git, today)).items():
        for path in _under(old, files):
            edits[path] = None
            if (target := new + path.removeprefix(old)) not in files:
                edits[target] = files[path]
        link = posixpath.relpath(f"/{new}", f"/{posixpath.dirname(old)}")
        edits[old] = Entry(_LINK, write_blob(git, os.fsencode(link)))
    return edit_tree(git, tree, edits)


def moves(then: Collection[str], now: Collection[str]) -> dict[str, str]:
    """Old files and whole folders, each with where it is now. Names alone tell them."""
    arrived = defaultdict(list)
    for path in now:
        if path not in then:
            arrived[posixpath.basename(path)].append(path)
    taken = {*now, *(folder for path in now for folder in _folders(path))}
    found: dict[str, str] = {}
    refused: set[tuple[str, str]] = set()
    for path in sorted(then):
        namesakes = arrived.get(posixpath.basename(path), [])
        if path in taken or len(namesakes) > MAX_NAMESAKES or found.keys() & _folders(path):
            continue
        ranked = sorted(((_shared_end(path, each), each) for each in namesakes), reverse=True)
        if not ranked or (ranked[1:] and ranked[0][0] == ranked[1][0]):
            continue
        shared, there = ranked[0]
        for cut in range(shared, -1, -1):  # the outermost folder first
            old, new = ("/".join(each.split("/")[: -cut or None]) for each in (path, there))
            if not old or not new or old in taken or (old, new) in refused:
                continue
            inside = _under(old, then)
            if 2 * sum(new + each.removeprefix(old) in now for each in inside) >= len(inside):
                found[old] = new
                break
            refused.add((old, new))
    return {old: new for old, new in found.items() if not found.keys() & _folders(old)}


def _under(place: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path == place or path.startswith(f"{place}/")]


def _folders(path: str) -> set[str]:
    return {path[:at] for at, character in enumerate(path) if character == "/"}


def _shared_end(one: str, other: str) -> int:
    pairs = zip(reversed(one.split("/")), reversed(other.split("/")), strict=False)
    same = [a == b for a, b in pairs]
    return same.index(False) if False in same else len(same)
