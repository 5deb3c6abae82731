"""Where a run takes place, as the runners and wrappers may see it."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from redproof.text import decode

MAX_FILE_BYTES = 8 << 20
STARTED = "started"  # in the run's folder


def joined(folder: str, path: str) -> str:
    """A path from the root, which is itself empty."""
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole


@dataclass(frozen=True, kw_only=True)
class Site:
    root: Path  # of a checkout, or of the user's tree
    tree: Path | None = None  # the user's, where that path led to the run's own files too
    subfolder: str = ""  # where the command starts
    files: Collection[str] = ()  # the project's own
    folder: Path  # the run's own, for reporters to write in
    in_place: bool = False  # then the run must print and write just what it would without us
    has_only_changes: bool = False  # `root` holds what the run wrote, and `tree` the rest

    def has(self, *suffixes: str) -> bool:
        return any(f"{suffix}\0" in self._listing for suffix in suffixes)

    @cached_property
    def _listing(self) -> str:
        """Every runner asks at every run, and one long text is searched far quicker than a list."""
        return "\0".join([*self.files, ""])

    def holds(self, file: Path) -> bool:
        """A patch may have left a link that leads out, or a pipe."""
        places = (self.root.resolve(), self.folder.resolve())
        return file.is_file() and any(map(file.resolve().is_relative_to, places))

    def is_fresh(self, file: Path) -> bool:
        """Whether this run wrote it. Clocks differ, so its time is compared with a file's."""
        try:
            return file.stat().st_mtime_ns >= (self.folder / STARTED).stat().st_mtime_ns
        except OSError:
            return False

    def read(self, path: str | Path) -> str:
        """A file's text, or nothing."""
        file = self.root / path
        if self.has_only_changes and self.tree and not file.exists():
            return replace(self, root=self.tree, has_only_changes=False).read(path)
        try:
            if not self.holds(file):
                return ""
            with file.open("rb") as stream:
                return decode(stream.read(MAX_FILE_BYTES))
        except (OSError, ValueError, RuntimeError):
            return ""

    def find(self, path: str) -> list[str]:
        """The files that a runner may mean by a path from some folder of its own."""
        ending = joined("", path)
        exact = [p for p in (joined(self.subfolder, path), ending) if p in self.files]
        return exact[:1] or [p for p in self.files if p.endswith(f"/{ending}")]

    def relative(self, text: str) -> str:
        """`text` with the root's path taken out of every path in it."""
        if str(self.root) not in text and str(self.tree or self.root) not in text:
            return text
        return self._root_path.sub(lambda match: "" if match[1] else ".", text)

    @cached_property
    def _root_path(self) -> re.Pattern[str]:
        roots = [re.escape(str(self.root))] if self.root != self.tree else []
        # A control must read as a checkout does, where borrowed packages keep their path.
        if self.tree:
            roots.append(rf"(?<![\w.-]){re.escape(str(self.tree))}(?!\S*/site-packages)")
        return re.compile(rf"(?:file://)?(?:{'|'.join(roots)})(?:(/)|(?![\w-]))")
