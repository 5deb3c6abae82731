"""One throwaway working tree, switched quickly between trees and left with nothing stale."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from redproof.git.command import Git, GitError
from redproof.git.trees import GITLINK, Entry, edit_tree, list_tree
from redproof.loop.scratch import make_writable, remove


class Checkout:
    """Our index lives outside it and its `.git` is made anew each time, so a run harms neither."""

    def __init__(self, private: Git, root: Path, index: Path) -> None:
        self.root = root
        self.files: Mapping[str, Entry] = {}
        self.absent_submodules: list[str] = []
        self._private = private
        self._index = index
        self._tree = ""
        self._submodules: dict[str, Checkout] = {}

    def switch(self, tree: str, commit: str, keep: Iterable[str] = ()) -> None:
        """Make the folder hold exactly `tree`, and the untracked paths in `keep`.

        Files that change get the present time and the others keep theirs, as build tools expect.
        """
        files = self.files if tree == self._tree else list_tree(self._private, tree)
        if _attribute_files(files) != _attribute_files(self.files):
            remove(self._index)  # unchanged blobs may now have other line endings
        for path in [path for path in self._submodules if not _is_submodule(files.get(path))]:
            remove(self._submodules.pop(path).root)
        keep = list(keep)
        try:
            self._reset(tree, keep)
        except GitError:
            make_writable(self.root)
            self._reset(tree, keep)
        self._tree, self.files = tree, files
        self._write_dot_git(commit)
        self._switch_submodules(keep)

    def current_tree(self, leave_out: Iterable[str]) -> str:
        """The files as they are now, except those ignored and new ones matching `leave_out`."""
        index = self._index.with_name(f"{self._index.name}-after")
        shutil.copy2(self._index, index)
        self._git("add", "--update", index=index)
        excluded = (f"--exclude={pattern}" for pattern in leave_out)
        new = self._git("ls-files", "-z", "--others", "--exclude-standard", *excluded, index=index)
        self._git("update-index", "--add", "--replace", "-z", "--stdin", stdin=new, index=index)
        tree = self._git("write-tree", index=index).decode().strip()
        return edit_tree(self._private, tree, {p: self.files[p] for p in self._submodules})

    def leftovers(self) -> set[str]:
        """What differs from the tree: changed files, and new files and folders, ignored or not."""
        listing = self._git("ls-files", "-z", "--others", "--directory", "--modified")
        return set(filter(None, os.fsdecode(listing).split("\0")))

    def _git(self, *args: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        env = {
            "GIT_DIR": str(self._private.root / ".git"),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(index or self._index),
        }
        return Git(self.root).run(*args, stdin=stdin, env=env)

    def _reset(self, tree: str, keep: list[str]) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        remove(self.root / ".git")
        self._git("read-tree", "--reset", "-u", tree)
        self._git("clean", "-ffdxq", *(f"--exclude={exact_pattern(path)}" for path in keep))

    def _write_dot_git(self, commit: str) -> None:
        source, target = self._private.root / ".git", self.root / ".git"
        for folder in ("objects/info", "refs", "info"):
            (target / folder).mkdir(parents=True)
        for name in ("config", "packed-refs", "shallow", "info/attributes", "info/exclude"):
            if (source / name).exists():
                shutil.copyfile(source / name, target / name)
        (target / "objects/info/alternates").write_bytes(os.fsencode(source / "objects") + b"\n")
        (target / "HEAD").write_text(f"{commit}\n")
        shutil.copy2(self._index, target / "index")

    def _switch_submodules(self, keep: list[str]) -> None:
        self.absent_submodules = []
        for path, entry in self.files.items():
            if not _is_submodule(entry):
                continue
            if not self._private.find_commit(entry.oid):
                self._submodules.pop(path, None)
                remove(self.root / path)
                (self.root / path).mkdir(parents=True)
                self.absent_submodules.append(path)
                continue
            if path not in self._submodules:
                index = self._index.with_name(f"index-{os.urandom(8).hex()}")
                self._submodules[path] = Checkout(self._private, self.root / path, index)
            inner = self._submodules[path]
            kept = [name[len(path) + 1 :] for name in keep if name.startswith(f"{path}/")]
            inner.switch(entry.oid, entry.oid, kept)
            self.absent_submodules += [f"{path}/{name}" for name in inner.absent_submodules]


def exact_pattern(path: str) -> str:
    """The ignore pattern that matches this path alone."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path.rstrip("/"))


def _is_submodule(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == GITLINK


def _attribute_files(files: Mapping[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if path.endswith(".gitattributes")}
