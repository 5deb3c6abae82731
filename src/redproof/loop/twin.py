"""What makes a checkout a twin of the user's tree, and what still differs between the two."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from redproof.ecosystems.table import gathered
from redproof.errors import Denied
from redproof.fence import Fence
from redproof.git.command import Git
from redproof.loop.ignored import CLUTTER, MAX_TEXT_BYTES, OUTPUT, Contents, Sorter, is_loaded
from redproof.loop.likeness import Likeness
from redproof.loop.project import Project, relocate
from redproof.loop.world import World
from redproof.text import count

_MAX_LISTED = 6
_ABSENT = re.compile(
    r"no such file|ENOENT|cannot (find|open|stat)|not (be )?found|not exist|not a directory"
    r"|(unable to|could not|failed to) (open|read|load)|no module named",
    re.IGNORECASE,
)
_FILE_SYSTEM = re.compile(r"no space left|ENOSPC|disk (quota|is full)|cross-device", re.IGNORECASE)
_LONG_PATH = re.compile(r"(path|name) too long|ENAMETOOLONG", re.IGNORECASE)
_GIT_FOLDER = re.compile(r"(?<![\w-])\.git/|stash@|reflog")


class Twin:
    """One for a workspace, and shared by its checkouts."""

    def __init__(
        self,
        project: Project,
        fence: Fence,
        likeness: Likeness | None,
        no_mounts: str | None,
    ) -> None:
        """`likeness` is None where a commit is studied, and not the user's tree."""
        self.project, self.no_mounts = project, no_mounts
        self.is_of_tree = likeness is not None
        self.likeness = likeness or Likeness()
        self._sorter = Sorter(project, fence, can_mount=not no_mounts)
        self.ignored = self._sorter.sort(with_data=self.is_of_tree)
        self.listed = self._sorter.listed
        self.remade: set[str] = set()  # by a run that was not lent them
        for name, fenced in self.ignored.fenced.items():
            if is_loaded(name, project):
                problem = f"The command was not run: your {name} names the fenced {fenced}."
                raise Denied(problem, "The fence is final.")
            project.note(f"left out, since it names the fenced {fenced}: {name}")
        if lent := [*self.ignored.data, *self.ignored.needed]:
            project.note(f"copied, though git ignores them: {listed(lent)}")

    @property
    def is_bound(self) -> bool:
        """Whether a run finds its checkout at the path of the user's tree too."""
        return not (self.no_mounts or self.project.is_isolated)

    @cached_property
    def git_folder(self) -> Path:
        return Git(self.project.root).common_dir()

    def contents(self, name: str) -> Contents:
        return self._sorter.contents(name)

    def lent(self, world: World) -> list[str]:
        ignored, toggled = self.ignored, set(world.toggled)
        data = [name for name in ignored.data if name not in toggled]
        return [*ignored.needed, *data, *(name for name in self.spare() if name in toggled)]

    def spare(self) -> list[str]:
        """What is withheld, but can be lent to see whether it matters."""
        return [name for name in self.ignored.withheld if name not in self.remade]

    def stop_lending_remade(self, names: list[str]) -> None:
        """What a run makes for itself, byte for byte, is output, and each state makes its own."""
        for name in self.remade.intersection(names, self.ignored.data):
            self.ignored.data.remove(name)
            self.ignored.withheld[name] = OUTPUT

    def absent(self, world: World) -> tuple[str, ...]:
        return tuple(name for name in self.likeness.absent if name not in world.toggled)

    def repoint(self, checkout: Path, path: Path) -> bool:
        """For want of a mount, make a link or text that names the user's tree name the checkout."""
        moves = self.project.moves_to(checkout)
        try:
            if path.is_symlink():
                written = str(path.readlink())
                if (moved := relocate(written, moves)) == written:
                    return False
                path.unlink()
                path.symlink_to(moved)
                return True
            status = path.stat()
            data = path.read_bytes() if status.st_size <= MAX_TEXT_BYTES else b""
        except OSError:
            return False
        if b"\0" in data or not any(each in data for each in self._spellings):
            return False
        text = os.fsdecode(data)
        if (moved := relocate(text, self._unmistakable(moves))) == text:
            return False
        path.chmod(status.st_mode | 0o200)
        path.write_bytes(os.fsencode(moved))
        path.chmod(status.st_mode)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.project.note(
            f"in the checkout, your tree's path is rewritten in {path.relative_to(checkout)}"
        )
        return True

    @cached_property
    def _spellings(self) -> set[bytes]:
        return {os.fsencode(f"/{Path(each).name.split(' ')[0]}") for each in self.project.spellings}

    def _unmistakable(self, moves: dict[str, str]) -> dict[str, str]:
        """For a tree at /app, `/app/login` is more likely a route than a file."""
        if len(self.project.root.parts) > 2:
            return moves
        names = [path.name for path in self.project.root.iterdir()]
        return {f"{old}/{name}": f"{new}/{name}" for old, new in moves.items() for name in names}

    def differences(self) -> list[str]:
        """All that a checkout is known not to share with the user's tree."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.ignored.withheld.items():
            by_reason.setdefault(reason, []).append(name)
        caches = by_reason.pop(CLUTTER, [])
        return [
            *(f"it lacks {listed(names)} ({reason})" for reason, names in by_reason.items()),
            *(
                [f"it lacks {count(len(caches), 'cache or log', 'caches and logs')}"]
                if caches
                else []
            ),
            *(f"it is first built with `{line}`" for line in self.project.builds[:2]),
            "it has another path, in the temporary folder",
            "its .git has no hooks, stash or local settings",
            *([] if self.is_bound else ["it has only the neighbouring folders that are named"]),
        ]

    def touched_by(self, error: str) -> str | None:
        """Which of those differences an error speaks of."""
        if lacking := next(self._missed(error), None):
            return f"it lacks {lacking}"
        if _FILE_SYSTEM.search(error):
            return "it is on the temporary folder's file system"
        if _LONG_PATH.search(error):
            return "it has a longer path"
        if _GIT_FOLDER.search(error):
            return "its .git has no hooks, stash or local settings"
        return None

    def _missed(self, error: str) -> Iterator[str]:
        project = self.project
        lines = "\n".join(line for line in error.splitlines() if _ABSENT.search(line))
        quoted = re.findall(r"""['"`]([^'"`\n\0]{1,1000})['"`]""", lines)
        bare = [
            word for word in re.findall(r"[\w./@+-]{1,1000}", lines) if "/" in word or "." in word
        ]
        withheld = [project.root / name for name in (*self.ignored.withheld, *self.ignored.fenced)]
        for written in (*quoted, *bare):
            name = project.unmirrored(written)
            # A relative import starts from a file that the error may not name.
            tried = (project.cwd / name, project.root / name, project.root / name.lstrip("./"))
            for path in filter(_exists, (Path(os.path.normpath(each)) for each in tried)):
                if any(map(path.is_relative_to, withheld)):
                    yield f"{path.relative_to(project.root)}, which you have but git ignores"
                elif (name != written or name.startswith("../")) and not path.is_relative_to(
                    project.root
                ):
                    yield f"{os.path.relpath(path, project.root)}, which you have beside your tree"


def _exists(path: Path) -> bool:
    return any(os.path.exists(f"{path}{suffix}") for suffix in ("", *gathered("suffixes")))  # noqa: PTH110


def listed(names: list[str]) -> str:
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
