"""Record a working tree, uncommitted changes included, as a tree in the private repository."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from redproof.ecosystems.table import gathered
from redproof.git.command import Git
from redproof.git.trees import GITLINK, Entry, changed_entries, edit_tree, list_tree
from redproof.loop.repository import borrow_objects

# Never part of the red state, even in a project that forgot to ignore them.
LITTER = (".harness", *gathered("litter"))


@dataclass
class WorkingTree:
    tree: str
    # What is on disk but not in the tree; a folder, ending in "/", stands for all that it holds.
    ignored: list[str] = field(default_factory=list)


def record_working_tree(user: Git, private: Git, head: str, nested: bool = False) -> WorkingTree:
    with tempfile.TemporaryDirectory(dir=private.root.parent) as folder:
        index = _Index(user, private, Path(folder))
        index.add_working_tree()
        if not nested:
            _keep_line_endings(index, private)
        tree, ignored = index.git("write-tree")[0].strip(), index.left_out()
    edits: dict[str, Entry | None] = {
        change.old_path: change.old
        for change in changed_entries(private, head, tree)
        if change.old_path.startswith(".harness/")
    }
    for path, entry in list_tree(private, tree).items():
        if entry.mode == GITLINK and (user.root / path / ".git").exists():
            submodule = Git(user.root / path)
            borrow_objects(private, submodule.common_dir())
            inner = record_working_tree(submodule, private, entry.oid, nested=True)
            ignored += [f"{path}/{name}" for name in inner.ignored]
            if inner.tree != private.text("rev-parse", f"{entry.oid}^{{tree}}"):
                message = ("-m", "Uncommitted changes")
                commit = private.text("commit-tree", inner.tree, "-p", entry.oid, *message)
                edits[path] = Entry(GITLINK, commit)
    return WorkingTree(edit_tree(private, tree, edits), ignored)


def _keep_line_endings(index: "_Index", private: Git) -> None:
    """A file saved with endings other than git would give it keeps them: they may be the cause."""
    autocrlf = private.attempt("config", "core.autocrlf").stdout.strip().lower()
    if autocrlf in (b"", b"false") and not (index.user.root / ".gitattributes").exists():
        return
    rules = []
    for line in index.git("ls-files", "-z", "--eol"):
        details, path = line.split("\t", 1)
        stored, on_disk = details.split()[:2]
        usual = "eol=crlf" in details or (
            autocrlf == b"true" and not re.search("eol=|-text", details)
        )
        if stored == "i/lf" and on_disk == ("w/lf" if usual else "w/crlf"):
            pattern = json.dumps("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path), ensure_ascii=False)
            rules.append(f"\n{pattern} eol={on_disk[2:]}")
    with (private.root / ".git/info/attributes").open("ab") as attributes:
        attributes.write(os.fsencode("".join(rules)))


class _Index:
    """A copy of the user's index, used with their settings but with our object store."""

    def __init__(self, user: Git, private: Git, folder: Path) -> None:
        self.user = user
        original = user.root / user.text("rev-parse", "--git-path", "index")
        if original.exists():
            shutil.copy2(original, folder / "index")  # git needs its age to spot recent edits
        self.env = {
            "GIT_INDEX_FILE": str(folder / "index"),
            "GIT_OBJECT_DIRECTORY": str(private.root / ".git/objects"),
        }
        self.options = (
            *("-c", "core.splitIndex=false"),
            *("-c", "core.fsmonitor=false"),
            *("-c", "core.safecrlf=false"),
            *("-c", "core.sparseCheckout=false"),
            *("-c", f"lfs.storage={private.root / '.git/lfs'}"),
        )

    def git(self, *args: str, paths: Iterable[str] = ()) -> list[str]:
        stdin = b"".join(os.fsencode(path) + b"\0" for path in paths)
        output = self.user.text(*self.options, *args, stdin=stdin, env=self.env)
        return [line for line in output.split("\0") if line]

    def add_working_tree(self) -> None:
        # Edits that git was told to overlook are still what the user's command saw.
        overlooked = [
            line[2:]
            for line in self.git("ls-files", "-v", "-z")
            if line[0] in "hsS" and os.path.lexists(self.user.root / line[2:])
        ]
        if overlooked:
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                self.git("update-index", flag, "-z", "--stdin", paths=overlooked)
        self.git("add", "--update")
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        untracked = self.git(*listing, *(f"--exclude={name}" for name in LITTER))
        environments = tuple(
            path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg")
        )
        new = [
            path.rstrip("/")
            for path in untracked
            if not path.startswith(environments) and self._can_be_added(path)
        ]
        if new:
            self.git("update-index", "--add", "--replace", "-z", "--stdin", paths=new)

    def _can_be_added(self, path: str) -> bool:
        file = self.user.root / path
        if path.endswith("/"):  # a nested clone is treated as a submodule; a worktree is not ours
            return (file / ".git").is_dir() and Git(file).find_commit("HEAD") is not None
        return file.is_symlink() or os.access(file, os.R_OK)

    def left_out(self) -> list[str]:
        return self.git("ls-files", "-z", "--others", "--directory")
