"""The repository that an agent works in: its fence, its worktrees and its guarded files."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from redproof.agents import places
from redproof.config import Settings, committed_settings, load_settings
from redproof.errors import RedproofError
from redproof.fence import Fence
from redproof.git.command import Git

INCIDENTS = ".harness/incidents.jsonl"
JOURNAL = ".harness/journal.jsonl"
EVIDENCE = ".harness/incidents"


class GuardedProject:
    def __init__(self, root: str) -> None:
        self.root = root
        self.git = Git(Path(root))
        self._in_git = os.path.lexists(os.path.join(root, ".git"))
        self._guarded: dict[str, list[str]] = {}

    @cached_property
    def fence(self) -> Fence:
        """Without the repository's own branches, which take three runs of git to learn."""
        _ = self.worktrees  # fails if git does: its settings must not pass for absent
        return Fence.of(None, [settings.fence for settings in self._settings])

    @cached_property
    def push_fence(self) -> Fence:
        return Fence.of(self.git if self._in_git else None, [s.fence for s in self._settings])

    def in_shadow(self) -> bool:
        """Like any loosening, it counts only once it is committed."""
        try:
            if self._in_git and self._committed.hooks.fence != "shadow":
                return False
        except RedproofError:
            return False
        try:
            return self._settings[-1].hooks.fence == "shadow"
        except RedproofError:
            return self._in_git

    @cached_property
    def private(self) -> str:
        """The folder of redproof's own state."""
        if self._in_git:
            with suppress(RedproofError):
                return str(self._common_dir / "redproof")
        return places.cache_folder(self.root)

    @cached_property
    def worktrees(self) -> list[str]:
        """Deepest first, since one may lie inside another."""
        roots = {self.root}
        if self._in_git:
            lines = self.git.text("worktree", "list", "--porcelain").splitlines()
            named = (line.partition(" ")[2] for line in lines if line.startswith("worktree "))
            roots.update(map(os.path.realpath, named))
        return sorted(roots, key=len, reverse=True)

    def names(self, path: str, real: str) -> Iterator[str]:
        """Each name, from the top of a worktree, of the file that `path` leads to at `real`."""
        folder, name = os.path.split(path)
        spellings = {os.path.normpath(path), os.path.join(os.path.realpath(folder), name), real}
        # A guarded file may itself be a link, or have a second name, and be changed from there.
        for alias, target in self._links:
            if (rest := below(real, target)) is not None:
                spellings.add(os.path.join(alias, rest))
        if os.path.isfile(real) and os.stat(real).st_nlink > 1:
            spellings.update(p for p in self._anchors(self.root) if os.path.samefile(p, real))
        for spelling in sorted(map(os.path.normpath, spellings)):
            inside = (below(spelling, root) for root in self.worktrees)
            if found := next((rest for rest in inside if rest is not None), None):
                yield found.replace(os.sep, "/")

    def guarded_under(self, folder: str) -> Iterator[str]:
        """The guarded files and folders that go when `folder` goes."""
        real = os.path.realpath(folder)
        for root in self.worktrees:
            if below(real, root) is not None or below(root, real) is not None:
                if root not in self._guarded:
                    self._guarded[root] = [*self._anchors(root), *self._tracked(root)]
                yield from (path for path in self._guarded[root] if below(path, real))

    @cached_property
    def _committed(self) -> Settings:
        return committed_settings(self.git, "HEAD") if self._in_git else Settings()

    @cached_property
    def _settings(self) -> list[Settings]:
        return [*([self._committed] if self._in_git else []), load_settings(self.git.root)]

    @cached_property
    def _common_dir(self) -> Path:
        usual = Path(self.root, ".git")
        return usual.resolve() if usual.is_dir() else self.git.common_dir()

    @cached_property
    def _patterns(self) -> list[str]:
        listed = (pattern for source in self.fence.self_modification for pattern in source)
        records = (INCIDENTS, JOURNAL, EVIDENCE, ".git/redproof")
        return [*dict.fromkeys((*records, *listed))]

    @cached_property
    def _links(self) -> list[tuple[str, str]]:
        pairs = ((path, os.path.realpath(path)) for path in self._anchors(self.root))
        return [(path, real) for path, real in pairs if path != real]

    def _anchors(self, root: str) -> list[str]:
        """What the patterns match from the top of a worktree, tracked or not."""
        patterns = (pattern.strip("/") for pattern in self._patterns)
        found = (name for pattern in patterns for name in glob.glob(pattern, root_dir=root))
        paths = (os.path.join(root, os.path.normpath(name)) for name in found)
        return [path for path in paths if os.path.exists(path)]

    def _tracked(self, root: str) -> list[str]:
        if not self._in_git or not os.path.isdir(root):
            return []
        matching = (f"--exclude={pattern}" for pattern in self._patterns if pattern[:1] != "!")
        names = Git(Path(root)).fields("ls-files", "-z", "--cached", "--ignored", *matching)
        return [os.path.join(root, os.path.normpath(name)) for name in names]


def below(path: str, folder: str) -> str | None:
    """The rest of `path` if it is in `folder`; empty if it is `folder`."""
    # Case is folded because macOS and Windows open the same file under either spelling.
    start = os.path.join(folder, "")
    return path[len(start) :] if os.path.join(path, "").lower().startswith(start.lower()) else None
