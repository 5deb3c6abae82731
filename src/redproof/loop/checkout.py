"""One throwaway working tree, switched quickly between trees and left with nothing stale."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from redproof.git.command import Git
from redproof.git.trees import GITLINK, Entry, changed_entries, index_info, list_tree
from redproof.loop.likeness import Likeness
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.scratch import remove, signature
from redproof.loop.variables import without_forge_tokens


class Checkout:
    """Our index lives outside it and its `.git` is made anew each time, so a run harms neither.

    A switch costs what changed: git finds the edited files, and a folder's time tells of new ones.
    """

    def __init__(
        self,
        private: Git,
        root: Path,
        index: Path,
        likeness: Likeness | None = None,
        rewrite: Callable[[Path], bool] | None = None,
    ) -> None:
        """`rewrite` may edit each file that was just written, and says whether it did."""
        self.root = root
        self.files: Mapping[str, Entry] = {}
        self.folders: Collection[str] = ()  # that hold files of the tree; the root is ""
        self.manifests: list[str] = []
        self.absent_submodules: list[str] = []
        self._private = private
        self._index = index
        self._likeness = likeness or Likeness()
        self._rewrite = rewrite
        self.tree = ""
        self._absent: tuple[str, ...] = ()
        self._present: Collection[str] = ()
        self._stamps: dict[str, object] = {}  # of each folder, as we left it
        self._kept: set[str] = set()
        self._adjusted: dict[str, object] = {}  # files that are not as git wrote them
        self._rewritten: set[str] = set()
        self._shown_for: object = None
        self._submodules: dict[str, Checkout] = {}

    def switch(
        self, tree: str, commit: str, keep: Iterable[str] = (), absent: tuple[str, ...] = ()
    ) -> None:
        """Make the folder hold exactly `tree` less `absent`, and the untracked paths in `keep`.

        Files that change get the present time and the others keep theirs, as build tools expect.
        """
        kept = {path.rstrip("/") for path in keep}
        self.root.mkdir(parents=True, exist_ok=True)
        for path in self._untracked():
            self._clear(path, kept)
        self._kept = kept
        stale = self._edited()
        if (tree, absent) != (self.tree, self._absent):
            stale |= self._move_to(tree, absent)
        self._write(sorted(path for path in stale if path in self._present))
        self._write_dot_git(commit)
        self._switch_submodules(kept)
        self._stamp_folders()

    def current_tree(self, leave_out: Iterable[str], lent: Iterable[str] = ()) -> str:
        """The files as they are now, except new ones that are ignored, left out or lent."""
        index = self._index.with_name(f"{self._index.name}-after")
        shutil.copy2(self._index, index)
        excluded = (f"--exclude={pattern}" for pattern in leave_out)
        new = self._listing("ls-files", "--others", "--exclude-standard", *excluded)
        theirs = tuple(f"{path}/" for path in lent)
        paths = [*self._edited(), *(path for path in new if not f"{path}/".startswith(theirs))]
        self._git("update-index", "--add", "--remove", "--replace", paths=paths, index=index)
        return self._git("write-tree", index=index).decode().strip()

    def leftovers(self) -> set[str]:
        """What differs from the tree: changed files, and new files and folders, ignored or not."""
        return self.untracked() | self._edited()

    def untracked(self) -> set[str]:
        return {path for path in self._untracked() if os.path.lexists(self.root / path)} - {".git"}

    def _untracked(self) -> Iterator[str]:
        yield from (p for p in self._kept if p not in self._present and p not in self.folders)
        for folder, stamp in list(self._stamps.items()):
            if _stamp(f"{self.root}/{folder}".rstrip("/")) == stamp:
                continue
            path = self.root / folder
            if not self._is_real_folder(folder):
                continue  # its parent lists what took its place
            path.chmod(path.stat().st_mode | stat.S_IRWXU)
            for child in list(os.scandir(path)):
                name = f"{folder}/{child.name}".lstrip("/")
                is_folder = child.is_dir(follow_symlinks=False)
                belongs = (
                    self.folders if is_folder and name not in self._submodules else self._present
                )
                if name not in belongs:
                    yield name

    def _clear(self, name: str, kept: set[str]) -> None:
        path = self.root / name
        if name in kept or not self._is_real_folder(folder_of(name)):
            return
        if any(each.startswith(f"{name}/") for each in kept) and self._is_real_folder(name):
            for child in list(path.iterdir()):
                self._clear(f"{name}/{child.name}", kept)
        else:
            remove(path)

    def _edited(self) -> set[str]:
        if not self.tree:
            return set()
        listed = self._listing("diff-files", "--name-only", "--ignore-submodules=all")
        edited = {path for path in listed if path in self._present} - self._adjusted.keys()
        return edited | {p for p, was in self._adjusted.items() if signature(self.root / p) != was}

    def _move_to(self, tree: str, absent: tuple[str, ...]) -> set[str]:
        """Removes what has to go, and gives the paths that have to be written."""
        changes: Mapping[str, Entry | None]
        if self.tree:
            changes = {c.new_path: c.new for c in changed_entries(self._private, self.tree, tree)}
        else:
            changes = list_tree(self._private, tree)
        files = {**self.files, **{path: entry for path, entry in changes.items() if entry}}
        for path in (path for path, entry in changes.items() if entry is None):
            del files[path]
        hidden = tuple(f"{path}/" for path in absent)
        present = {p for p in files if not f"{p}/".startswith(hidden)} if absent else files.keys()
        stale = set(changes)
        if absent != self._absent or not all(p in self.files and p in files for p in changes):
            stale |= set(present).difference(self._present)
            self._set_present(present)
            self.manifests = manifests(
                sorted({*self.manifests, *manifests(changes)} & files.keys())
            )
        if any(path.endswith(".gitattributes") for path in changes):
            stale = set(present)  # unchanged blobs may now have other line endings
        self._git("read-tree", "--reset", tree)
        self.tree, self._absent, self.files, self._present = tree, absent, files, present
        for path in changes.keys() & self._submodules.keys():
            if not _is_submodule(files.get(path)):
                remove(self._submodules.pop(path).root)
        for path in stale:
            if _is_submodule(files.get(path)) and path in present and path not in self._submodules:
                index = self._index.with_name(f"index-{os.urandom(8).hex()}")
                inner = Checkout(self._private, self.root / path, index, rewrite=self._rewrite)
                self._submodules[path] = inner
        return stale

    def _set_present(self, present: Collection[str]) -> None:
        folders = {""}
        for folder in set(map(folder_of, present)):
            while folder not in folders:
                folders.add(folder)
                folder = folder_of(folder)
        for path in (*set(self._present).difference(present), *set(self.folders) - folders):
            self._adjusted.pop(path, None)
            self._submodules.pop(path, None)
            self._clear(path, self._kept - {path})
        self.folders = folders
        self._stamps = {folder: self._stamps.get(folder) for folder in sorted(folders)}

    def _write(self, paths: list[str]) -> None:
        if not paths and self._index.exists():
            # git reads each file again that is no older than its index, and none has changed.
            self._index.touch()
            return
        paths = [path for path in paths if not _is_submodule(self.files[path])]
        real = set(filter(self._is_real_folder, set(map(folder_of, paths))))
        for path in (path for path in paths if folder_of(path) in real):
            remove(self.root / path)  # git would take one that it wrote itself for up to date
        self._git("checkout-index", "--force", "--index", paths=paths)
        self._shown_for = None
        self._rewritten.difference_update(paths)
        for path in paths:
            self._adjusted.pop(path, None)
            if self._rewrite and self._rewrite(self.root / path):
                self._rewritten.add(path)
            kind, mode = self._likeness.modes.get(path, ("", 0))
            if kind == self.files[path].mode:
                (self.root / path).chmod(mode)
            if kind or path in self._rewritten:
                self._adjusted[path] = signature(self.root / path)
        if not self._adjusted.keys().isdisjoint(paths):
            self._git("update-index", "-q", "--refresh")

    def _is_real_folder(self, name: str) -> bool:
        """A run may have put a link in its place, or in that of a folder above it."""
        path = f"{os.path.realpath(self.root)}/{name}".rstrip("/")
        return os.path.isdir(path) and os.path.realpath(path) == path  # noqa: PTH112

    def _stamp_folders(self) -> None:
        for folder, stamp in self._stamps.items():
            path = f"{self.root}/{folder}".rstrip("/")
            if _stamp(path) != stamp:
                # Just short of its real time, so that a change in the same tick shows too.
                earlier = os.lstat(path).st_mtime_ns - 1
                os.utime(path, ns=(earlier, earlier))
                self._stamps[folder] = _stamp(path)

    def _write_dot_git(self, commit: str) -> None:
        source, target = self._private.root / ".git", self.root / ".git"
        remove(target)
        for folder in ("objects/info", "refs", "info"):
            (target / folder).mkdir(parents=True)
        for name in ("config", "packed-refs", "shallow", "info/attributes", "info/exclude"):
            if (source / name).exists():
                shutil.copyfile(source / name, target / name)
        with (target / "config").open("ab") as config:
            config.write(os.fsencode(self._likeness.remotes))
        (target / "objects/info/alternates").write_bytes(os.fsencode(source / "objects") + b"\n")
        branch = self._likeness.branch
        if branch:
            (target / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n"))
            (target / branch).parent.mkdir(parents=True, exist_ok=True)
        (target / (branch or "HEAD")).write_text(f"{commit}\n")
        shutil.copy2(self._shown_index(commit), target / "index")

    def _shown_index(self, commit: str) -> Path:
        """As the user has it: their unstaged changes are unstaged, unless this tree lacks them."""
        unstaged = self._likeness.unstaged if commit == self._likeness.head else {}
        staged = {p: u.staged for p, u in unstaged.items() if self.files.get(p) != u.committed}
        if not (staged or self._absent or self._rewritten):
            return self._index
        shown = self._index.with_name(f"{self._index.name}-shown")
        if self._shown_for != (self.tree, self._absent, commit):
            shutil.copy2(self._index, shown)
            overlooked = (self.files.keys() - self._present) | (self._rewritten & self.files.keys())
            if overlooked:
                self._git("update-index", "--skip-worktree", paths=overlooked, index=shown)
            if staged:
                edits = index_info(staged, len(commit))
                self._git(
                    "update-index", "--replace", "-z", "--index-info", stdin=edits, index=shown
                )
            self._shown_for = self.tree, self._absent, commit
        return shown

    def _switch_submodules(self, kept: set[str]) -> None:
        self.absent_submodules = []
        for path, inner in list(self._submodules.items()):
            commit = self.files[path].oid
            if inner.tree == commit or self._private.find_commit(commit):
                inside = [name[len(path) + 1 :] for name in kept if name.startswith(f"{path}/")]
                inner.switch(commit, commit, inside)
                self.absent_submodules += [f"{path}/{name}" for name in inner.absent_submodules]
                continue
            remove(inner.root)
            remove(inner._index)
            inner.root.mkdir(parents=True)
            self._submodules[path] = Checkout(self._private, inner.root, inner._index)
            self.absent_submodules.append(path)

    def _listing(self, *args: str) -> list[str]:
        return [path for path in os.fsdecode(self._git(*args, "-z")).split("\0") if path]

    def _git(
        self,
        *args: str,
        paths: Iterable[str] | None = None,
        stdin: bytes = b"",
        index: Path | None = None,
    ) -> bytes:
        if paths is not None:
            args, stdin = (*args, "-z", "--stdin"), b"".join(os.fsencode(p) + b"\0" for p in paths)
        env = {
            "GIT_DIR": str(self._private.root / ".git"),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(index or self._index),
        }
        # It starts the filters that the tree's attributes name.
        withheld = dict.fromkeys(os.environ.keys() - without_forge_tokens(os.environ).keys(), "")
        return Git(self.root).run(*args, stdin=stdin, env=withheld | env)


class UsersTree(Checkout):
    """The user's own, for code that only looks at a checkout."""

    def __init__(self, project: Project) -> None:
        super().__init__(project.git, project.root, Path(os.devnull))
        self.files, self.manifests = project.files, project.manifests

    def switch(self, *_: object, **__: object) -> None:
        raise AssertionError("The user's tree is never switched.")


def _stamp(folder: str) -> object:
    try:
        status = os.lstat(folder)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_mode, status.st_ino


def _is_submodule(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == GITLINK
