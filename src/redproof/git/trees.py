"""Read and make git trees without touching any working tree."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from redproof.git.command import Git, GitError

GITLINK = "160000"
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Entry:
    mode: str
    oid: str


@dataclass(frozen=True)
class Change:
    """Both paths are always set, and differ only in a rename. An absent side's entry is None."""

    old_path: str
    new_path: str
    old: Entry | None
    new: Entry | None


def write_blob(git: Git, data: bytes) -> str:
    return git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)


def are_ids(*names: str) -> bool:
    """What an id names never changes, so whatever was found out about it may be kept."""
    return all(map(_FULL_ID.fullmatch, names))


def _ask(git: Git, question: tuple[str, ...], *trees: str) -> list[str]:
    """A search goes back and forth between a few trees."""
    ask = _remembered if are_ids(*trees) else Git.fields
    return ask(git, *question, *trees)


_remembered = lru_cache(maxsize=16)(Git.fields)


def list_tree(git: Git, tree: str) -> dict[str, Entry]:
    """Every file, link and submodule in `tree`, by path."""
    entries = {}
    for line in _ask(git, ("ls-tree", "-r", "-z", "--full-tree"), tree):
        details, path = line.split("\t", 1)
        mode, _, oid = details.split()
        entries[path] = Entry(mode, oid)
    return entries


def edit_tree(git: Git, tree: str, edits: Mapping[str, Entry | None]) -> str:
    """`tree` with entries set or (None) removed. A new entry displaces whatever is in its way."""
    if not edits:
        return tree
    lines = index_info(edits, len(git.text("rev-parse", tree) if len(tree) < 40 else tree))
    with tempfile.TemporaryDirectory(prefix="redproof-index-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run("read-tree", tree, env=env)
        git.run("update-index", "--replace", "-z", "--index-info", stdin=lines, env=env)
        return git.text("write-tree", env=env)


def index_info(edits: Mapping[str, Entry | None], id_length: int) -> bytes:
    """The input of `git update-index -z --index-info`."""
    absent = Entry("0", "0" * id_length)
    return b"".join(
        os.fsencode(f"{(entry or absent).mode} {(entry or absent).oid}\t{path}\0")
        for path, entry in sorted(edits.items(), key=lambda edit: edit[1] is not None)
    )


def changed_entries(git: Git, old_tree: str, new_tree: str, renames: bool = False) -> list[Change]:
    if old_tree == new_tree:
        return []
    detection = "--find-renames" if renames else "--no-renames"
    options = ("-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", detection)
    fields = iter(_ask(git, ("diff-tree", *options), old_tree, new_tree))
    changes = []
    for header in fields:
        old_mode, new_mode, old_oid, new_oid, status = header[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        old = Entry(old_mode, old_oid) if int(old_mode) else None
        new = Entry(new_mode, new_oid) if int(new_mode) else None
        changes.append(Change(old_path, new_path, old, new))
    return changes


def read_blobs(git: Git, oids: Iterable[str]) -> dict[str, bytes]:
    wanted = list(dict.fromkeys(oids))
    if not wanted:
        return {}
    output = git.run("cat-file", "--batch", stdin="".join(f"{oid}\n" for oid in wanted).encode())
    blobs, position = {}, 0
    for oid in wanted:
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if not size.isdigit():
            raise GitError(f"The repository lacks the object {oid}.", "Run `git fsck`.")
        blobs[oid] = output[start : start + int(size)]
        position = start + int(size) + 1
    return blobs


def tree_of(git: Git, commit: str) -> str:
    return git.text("rev-parse", f"{commit}^{{tree}}")


def merged_tree(git: Git, one: str, other: str) -> str | None:
    """Of two commits. None if they conflict."""
    done = git.attempt("merge-tree", "--write-tree", one, other)
    return None if done.returncode else done.stdout.decode().strip()


def pack(git: Git, tree: str, commit: str) -> bytes:
    """The objects of `tree` that `commit` lacks."""
    wanted = f"{tree}\n^{tree_of(git, commit)}\n".encode()
    return git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted)


def unpack(git: Git, objects: bytes) -> None:
    git.run("unpack-objects", "-q", stdin=objects)
