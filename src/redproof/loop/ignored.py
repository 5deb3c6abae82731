"""Sort what git ignores in the user's tree by what a checkout should do with it."""

import glob
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from redproof.ecosystems.table import gathered, named
from redproof.errors import BadInput
from redproof.fence import Fence
from redproof.loop.project import Project
from redproof.loop.variables import tool_paths
from redproof.loop.vendored import vendored_paths
from redproof.redact import is_dotenv
from redproof.text import decode

# Files and bytes. What is small is copied even where it could be mounted, as a copy stays as it
# was, and a daemon such as Docker's sees it too.
SMALL, COPYABLE = (1000, 64 << 20), (20_000, 1 << 30)
MAX_TEXT_BYTES = 1 << 20
OUTPUT, CLUTTER = "build output", "a cache or a log"

_GENERATED = named([*gathered("generated"), r"\.tool-versions", r"redproof\.toml"])
_ENVIRONMENT = named(gathered("environments"))
_OUTPUT = named([*gathered("outputs"), "bin", "_build", r".*\.exe"])
_CLUTTER = named(
    [
        *(re.escape(name) for name in gathered("litter")),
        *(r"\.(DS_Store|idea|vscode|claude|cache|direnv)", r".*\.(log|sw[a-p])", r"nohup\.out"),
    ]
)
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# Libraries load these without being asked; `.env.production` and the like, only when named.
_LOADED_UNASKED = named([r"\.env(\.(local|test|testing|dev|development))*"])


@dataclass
class Contents:
    """Of a file or folder, as far as it could be copied. Paths start at the tree's root."""

    files: list[str] = field(default_factory=list)
    size: int = 0
    is_built: bool = False  # it holds a compiled program, or a build tool's settings
    is_installed: bool = False  # it holds packages, or another working tree

    def fits(self, limit: tuple[int, int]) -> bool:
        return len(self.files) <= limit[0] and self.size <= limit[1]


@dataclass
class Ignored:
    needed: list[str] = field(default_factory=list)  # made by an install, or listed in `copy`
    data: list[str] = field(default_factory=list)  # lent to every run, and possible causes
    tools: list[str] = field(default_factory=list)  # folders that are used where they are
    withheld: dict[str, str] = field(default_factory=dict)  # each with the reason
    programs: list[str] = field(default_factory=list)  # that the command names, perhaps stale
    fenced: dict[str, str] = field(default_factory=dict)  # each with what it names; never lent


def is_environment(folder: Path) -> bool:
    marks = (folder / mark for mark in gathered("environment_marks"))
    return bool(_ENVIRONMENT.search(folder.name)) or any(map(os.path.exists, marks))


def is_installed(path: Path) -> bool:
    """Whether it is a folder that an installer fills."""
    return is_environment(path) or bool(_GENERATED.search(path.name) and path.is_dir())


def is_linked_in(folder: Path) -> bool:
    """Whether it is an environment that no toolchain provides, and that works only where it is."""
    return (folder / "conda-meta").is_dir()


def is_program(path: Path | str) -> bool:
    """Whether it is a compiled one."""
    try:
        mode = os.lstat(path).st_mode
        if not (stat.S_ISREG(mode) and mode & stat.S_IXUSR):
            return False
        with Path(path).open("rb") as file:
            return file.read(4) in _PROGRAM_STARTS
    except OSError:
        return False


def is_loaded(name: str, project: Project) -> bool:
    """Whether the loop can be expected to read this settings file."""
    return (
        bool(_LOADED_UNASKED.search(name)) or project.root / name in project.named_paths().values()
    )


def contents_of(root: Path, name: str, limit: tuple[int, int] = COPYABLE) -> Contents:
    found, pending = Contents(), [name]
    marks, built = {*gathered("environment_marks"), ".git"}, gathered("output_marks")
    for each in pending:
        path, base = f"{root}/{each}", each.rpartition("/")[2]
        found.is_installed |= base in marks or bool(_ENVIRONMENT.search(base))
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                pending += (f"{each}/{child}" for child in os.listdir(path))  # noqa: PTH208
                continue
        except OSError:
            continue
        found.files.append(each)
        found.size += status.st_size
        is_executable = bool(status.st_mode & stat.S_IXUSR) and not _GENERATED.search(base)
        found.is_built |= base in built or (is_executable and is_program(path))
        if not found.fits(limit):
            break
    return found


class Sorter:
    def __init__(self, project: Project, fence: Fence, *, can_mount: bool) -> None:
        self._project, self._fence, self._can_mount = project, fence, can_mount
        self._measured: dict[str, Contents] = {}
        self._room = Contents()
        self.listed = _listed_for_copying(project)

    def contents(self, name: str) -> Contents:
        if name not in self._measured:
            limit = SMALL if self._can_mount else COPYABLE
            self._measured[name] = contents_of(self._project.root, name, limit)
        return self._measured[name]

    def sort(self, *, with_data: bool) -> Ignored:
        """Without data, a commit is studied, and the user lends only what installs made."""
        project = self._project
        found = Ignored(needed=list(self.listed))
        settled = [".harness", *found.needed]
        vendored = [f"{path}/" for path in vendored_paths(project)]
        tools = tool_paths(project.environ)
        for name in (entry.rstrip("/") for entry in project.ignored):
            path = project.root / name
            if _is_within(name, settled) or any(v.startswith(f"{name}/") for v in vendored):
                continue
            inside = [tool for tool in tools if tool.is_relative_to(path)]
            if is_environment(path) or any(is_environment(tool.parent) for tool in inside):
                found.tools += [name] if is_linked_in(path) else []
            elif inside:
                found.tools.append(name)
            elif _GENERATED.search(name) or (not with_data and name.endswith(gathered("suffixes"))):
                found.needed.append(name)
            elif reason := self._why_withheld(name) if with_data else "not committed":
                found.withheld[name] = reason
            else:
                found.data.append(name)
        found.programs = self._named_programs(found)
        found.data = [name for name in found.data if name not in found.programs]
        self._apply_fence(found)
        return found

    def _why_withheld(self, name: str) -> str | None:
        if _CLUTTER.search(name):
            return CLUTTER
        if _OUTPUT.search(name):
            return OUTPUT
        contents = self.contents(name)
        if contents.is_installed:
            return "installed packages, or another working tree"
        if contents.is_built:
            return OUTPUT
        if self._can_mount and (self._project.root / name).is_dir() and not contents.fits(SMALL):
            return None
        total = Contents(self._room.files + contents.files, self._room.size + contents.size)
        if not total.fits(COPYABLE):
            return "too large to copy"
        self._room = total
        return None

    def _named_programs(self, found: Ignored) -> list[str]:
        root = self._project.root
        return [
            name
            for path in dict.fromkeys(self._project.named_paths().values())
            if self._project.is_ignored(path) and path.is_file() and os.access(path, os.X_OK)
            if (name := path.relative_to(root).as_posix()) in found.data
            or _is_within(name, list(found.withheld))
            if not any(is_environment(root / folder) for folder in Path(name).parents)
        ]

    def _apply_fence(self, found: Ignored) -> None:
        if not (self._fence.hosts or self._fence.databases):
            return
        for names in (found.needed, found.data):
            for name in list(names):
                files = self.contents(name).files
                settings = files if files == [name] else filter(is_dotenv, files)
                for file in settings:
                    if mentioned := self._fence.mentions(_live_text(self._project.root / file)):
                        found.fenced[file] = mentioned[0]
                if not found.fenced.keys().isdisjoint(files):
                    names.remove(name)


def _live_text(path: Path) -> str:
    """Without the lines that are commented out."""
    try:
        with path.open("rb") as file:
            return re.sub(r"(?m)^\s*#.*", "", decode(file.read(MAX_TEXT_BYTES)))
    except OSError:
        return ""


def _is_within(name: str, folders: list[str]) -> bool:
    return any(f"{name}/".startswith(f"{folder}/") for folder in folders)


def _listed_for_copying(project: Project) -> list[str]:
    found = []
    for pattern in project.settings.copy:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise BadInput(
                f"[loop] copy names {pattern!r}, which is not a path inside the repository.",
                "Write it relative to the repository's root.",
            )
        matches = glob.glob(pattern, root_dir=project.root, recursive=True, include_hidden=True)  # noqa: PTH207
        if not matches:
            project.note(f"[loop] copy: nothing matches {pattern}")
        # Tracked files come from the world under test, so only the ignored part of a match counts.
        for match in sorted(Path(match).as_posix() for match in matches):
            if not project.is_ignored(project.root / match):
                found += [p.rstrip("/") for p in project.ignored if p.startswith(f"{match}/")]
            elif not _is_within(match, found[-1:]):
                found.append(match)
    return found
