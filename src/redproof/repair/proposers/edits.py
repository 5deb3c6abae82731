"""Turn a model's search-and-replace answer into a tree. No file on disk is touched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from redproof.git.command import Git
from redproof.git.trees import Entry, edit_tree, list_tree, read_blobs, write_blob
from redproof.redact import MASK

MAX_EDITS = 50


class BadEdit(Exception):
    """The message completes "Its edit ..."."""


@dataclass
class Edit:
    path: str
    search: str  # empty: `replace` is the whole file
    replace: str


def edited_tree(git: Git, tree: str, edits: Sequence[Edit]) -> str:
    if len(edits) > MAX_EDITS:
        raise BadEdit(f"has more than {MAX_EDITS} parts")
    entries = list_tree(git, tree)
    changed: dict[str, Entry] = {}
    for edit in edits:
        path = _checked_path(edit.path, entries)
        entry = entries.get(path)
        old = read_blobs(git, [entry.oid])[entry.oid] if entry else b""
        new = _edited(old.decode(errors="surrogateescape"), edit, path)
        try:
            blob = write_blob(git, new.encode(errors="surrogateescape"))
        except UnicodeEncodeError:
            raise BadEdit(f"of {path} is not text") from None
        entries[path] = changed[path] = Entry(entry.mode if entry else "100644", blob)
    return edit_tree(git, tree, changed)


def _checked_path(given: str, entries: Mapping[str, Entry]) -> str:
    path = given.strip().removeprefix("./")
    parts = path.split("/")
    is_odd = not path.isprintable() or "\\" in path or ":" in parts[0] or len(path) > 1000
    if is_odd or any(part.lower() in ("", ".", "..", ".git") for part in parts):
        raise BadEdit(f"names a path outside the tree, {given[:100]!r}")
    folders = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
    is_special = path in entries and not entries[path].mode.startswith("100")
    is_folder = any(name.startswith(f"{path}/") for name in entries)
    if is_special or is_folder or any(folder in entries for folder in folders):
        raise BadEdit(f"names {path}, which is not an ordinary file")
    return path


def _edited(text: str, edit: Edit, path: str) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    search, replace = (
        part.replace("\r\n", "\n").replace("\n", ending) for part in (edit.search, edit.replace)
    )
    if MASK in replace and MASK not in text:
        raise BadEdit(f"would write {MASK} into {path}, in place of a value that it was not shown")
    if not search:
        return replace if replace.endswith("\n") or not replace else replace + ending
    if (places := text.count(search)) != 1:
        raise BadEdit(f"looks for text that is in {path} {places} times, and not once")
    return text.replace(search, replace)
