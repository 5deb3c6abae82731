"""Every file of a project that could call its code, wherever it lies.

That is more than git lists on disk: files outside a sparse checkout, in submodules and nested
clones, behind links, and those that git ignores. Installed packages and caches are not the project.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from redproof.code.languages import language_of
from redproof.code.layout import folder_of, join
from redproof.code.syntax import MAX_SOURCE_BYTES
from redproof.ecosystems.table import gathered
from redproof.git.command import Git
from redproof.git.trees import GITLINK, read_blobs

MAX_UNLISTED = 200_000  # names looked at in folders that git does not list

_LINK = "120000"
_FIRST_READ, _MOST_READ = 64 << 10, 8 * MAX_SOURCE_BYTES
_OTHERS = ("ls-files", "-z", "--others", "--exclude-standard")
_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_LITTER = "|".join(re.escape(name).replace(r"\*", "[^/]*") for name in gathered("litter"))
_NOT_OURS = re.compile(rf"/(?:site-packages|\.harness|{_LITTER})/")
_FOREIGN = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}  # they mark an environment, or a cache
# Other ignored files are data and reports, such as of coverage, which quote code and run none.
_MAY_RUN = re.compile(
    r"(^|/)[^./]+$|\.(sh|bash|ps1|bat|cmd|mk|ini|cfg|conf|toml|ya?ml|service|ipynb)$"
)


class ProjectFiles:
    def __init__(self, root: Path, original: Path | None = None) -> None:
        """`original` is the user's tree, where `root` is a checkout that lacks ignored files."""
        self.revertible: set[str] = set()  # the repository's own, and not ignored
        self.aliases: dict[str, str] = {}  # links, and where in the project each leads
        self.unseen: list[str] = []  # a phrase for each place that could not be searched
        self._root, self._original = os.path.realpath(root), os.path.realpath(original or root)
        self._folders: dict[str, str] = {}  # each file's path, and the folder that it starts from
        self._sparse: dict[str, bytes] = {}
        self._walked: set[str] = set()
        self._names = 0
        self._add_repository("")
        self.paths = [path for path in self._folders if not _NOT_OURS.search(f"/{path}")]

    def read(self, path: str) -> bytes:
        """A file that exists and cannot be read raises OSError."""
        if path in self._sparse:
            return self._sparse[path]
        try:  # without Path or a buffer, which would take most of the time in a large tree
            file = os.open(f"{self._folders.get(path, self._root)}/{path}", _READ)
        except (FileNotFoundError, NotADirectoryError):
            return b""
        try:
            start = os.read(file, _FIRST_READ)
            return start + os.read(file, _MOST_READ) if len(start) == _FIRST_READ else start
        except (IsADirectoryError, BlockingIOError):
            return b""
        finally:
            os.close(file)

    def _add_repository(self, prefix: str) -> None:
        git = Git(Path(self._root, prefix))
        links, submodules = self._add_tracked(git, prefix)
        untracked = [prefix + name for name in git.fields(*_OTHERS)]
        clones = {path for path in untracked if path.endswith("/")}
        links += [path for path in untracked if Path(self._root, path).is_symlink()]
        self._folders |= dict.fromkeys(set(untracked).difference(clones, links), self._root)
        if not prefix:
            self.revertible = {*self._folders, *links}
        for path in links:
            is_whole = Path(self._root, path).exists()  # in a checkout, it may lead nowhere
            self._add_link(self._root if is_whole else self._original, path)
        for path in clones:
            self._add_unlisted(self._root, path.rstrip("/"))
        for path in submodules:
            if Path(self._root, path, ".git").exists():
                self._add_repository(f"{path}/")
            else:
                self.unseen.append(f"the submodule {path} is not checked out")
        if Path(self._original, prefix, ".git").exists():
            theirs = Git(Path(self._original, prefix))
            for name in theirs.fields(*_OTHERS, "--ignored", "--directory"):
                self._add_unlisted(self._original, prefix + name.rstrip("/"))

    def _add_tracked(self, git: Git, prefix: str) -> tuple[list[str], list[str]]:
        """Gives the links and the submodules."""
        links, submodules, absent = [], [], {}
        for line in git.fields("ls-files", "-z", "-t", "--stage"):
            details, _, name = line.partition("\t")
            tag, mode, oid, _ = details.split()
            path = prefix + name
            if mode == GITLINK:
                submodules.append(path)
            elif tag == "S" and not os.path.lexists(f"{self._root}/{path}"):
                absent[path] = mode, oid
            elif mode == _LINK:
                links.append(path)
            else:
                self._folders[path] = self._root
        self._add_absent(git, absent)
        return links, submodules

    def _add_absent(self, git: Git, files: dict[str, tuple[str, str]]) -> None:
        if not files:
            return
        if git.succeeds("config", "--get-regexp", r"^remote\..*\.promisor$"):
            self.unseen.append("this partial clone may lack the files outside its sparse checkout")
            return
        blobs = read_blobs(git, (oid for _, oid in files.values()))
        for path, (mode, oid) in files.items():
            if mode == _LINK:
                self.aliases[path] = join(folder_of(path), os.fsdecode(blobs[oid]))
            else:
                self._folders[path], self._sparse[path] = self._root, blobs[oid]

    def _add_link(self, top: str, path: str) -> None:
        target = Path(os.path.realpath(f"{top}/{path}"))
        inside = next((t for t in (self._root, self._original) if target.is_relative_to(t)), None)
        if inside:
            self.aliases[path] = join(target.relative_to(inside).as_posix())
        if target.is_file():
            self._folders[path] = top
        elif target.is_dir() and not inside and str(target) not in self._walked:
            self._walked.add(str(target))
            self._walk(top, path)

    def _add_unlisted(self, top: str, path: str) -> None:
        if not _NOT_OURS.search(f"/{path}/"):
            file = Path(top, path)
            self._add(top, path, is_link=file.is_symlink(), is_folder=file.is_dir())

    def _add(self, top: str, path: str, *, is_link: bool, is_folder: bool) -> None:
        if is_link:
            self._add_link(top, path)
        elif is_folder:
            self._walk(top, path)
        elif language_of(path) or _MAY_RUN.search(path):
            self._folders.setdefault(path, top)

    def _walk(self, top: str, folder: str) -> None:
        if self._names > MAX_UNLISTED or _NOT_OURS.search(f"/{folder}/"):
            return
        try:
            entries = list(os.scandir(f"{top}/{folder}"))
        except OSError:
            self.unseen.append(f"{folder} cannot be read")
            return
        if _is_foreign(entries):
            return
        self._names += len(entries)
        if self._names > MAX_UNLISTED:
            self.unseen.append(f"there are over {MAX_UNLISTED:,} ignored files, as in {folder}")
        for entry in (entry for entry in entries if entry.name != ".git"):
            path = f"{folder}/{entry.name}"
            self._add(top, path, is_link=entry.is_symlink(), is_folder=entry.is_dir())


def _is_foreign(entries: Iterable[os.DirEntry[str]]) -> bool:
    """An environment, a cache, or another worktree, whose callers call its own copy."""
    return any(e.name in _FOREIGN or (e.name == ".git" and e.is_file()) for e in entries)
