"""What the workspace knows of the user's project, and how its paths translate to a checkout."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from redproof.config import LoopSettings
from redproof.ecosystems.table import gathered, named
from redproof.git.command import Git
from redproof.git.trees import Entry, read_blobs
from redproof.shell.pieces import pieces
from redproof.text import decode

# Manifests below these folders describe samples, not the project.
_SAMPLES = re.compile(r"(^|/)(_*fixtures?_*|testdata|templates?|vendor|third_party|node_modules)/")
# Any other installer's lock file counts too: a `setup` that is not run again gives wrong verdicts.
_MANIFEST = named([*gathered("manifests"), *gathered("locks"), r"[^/]*[.-]lock(\.json|\.yaml)?"])
# Not the tail of a longer path or of a URL's "//"; but `-I/path` counts.
_PATH_START = r"""(?:(?<![\w.})*~-])(?<!\w["'])(?<!:/)|(?<=-[IL]))"""
_MIRROR = "at"


@dataclass(frozen=True)
class Interpreter:
    """The Python that ran the loop, as it described itself."""

    executable: str
    base_executable: str
    tag: str
    version: str
    packages: dict[str, str]
    metadata: dict[str, str]  # the folder that describes each of them
    imported: frozenset[str] = frozenset()  # top-level modules, from installed packages

    def line(self, *arguments: str) -> str:
        return shlex.join([self.executable, *arguments])


@dataclass
class Project:
    root: Path  # the user's working tree: read, never written
    subfolder: str
    command: str
    settings: LoopSettings
    git: Git  # the private repository
    head: str
    tree: str  # the red state
    files: Mapping[str, Entry]
    ignored: list[str]
    # What every child starts from. The sweeper's token can push, so for it that is left out.
    environ: Mapping[str, str]
    is_isolated: bool = False  # it runs patches that nobody has vouched for
    deadline: float = math.inf  # of the latest run, on the monotonic clock
    notes: list[str] = field(default_factory=list)
    answers: dict[tuple[str, ...], str] = field(default_factory=dict)  # by the command asked
    unfit_locks: set[str] = field(default_factory=set)  # for which today's packages do not do
    # Learnt from the first run of the red state:
    builds: list[str] = field(default_factory=list)
    is_costly_to_build: bool = False  # and the user has no build of it to start from
    has_mounted_packages: bool = False  # so that only a run's own commands see them
    needed_install: bool = False  # the user's own packages were missing, or did not do
    interpreter: Interpreter | None = None
    node_packages: dict[str, str] = field(default_factory=dict)

    @property
    def cwd(self) -> Path:
        return self.root / self.subfolder

    @property
    def shell_lines(self) -> str:
        """Everything that the user asked us to run."""
        return "\n".join(filter(None, [self.settings.setup, self.settings.build, self.command]))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def read(self, files: Mapping[str, Entry], paths: Iterable[str]) -> dict[str, str]:
        oids = {path: files[path].oid for path in paths if path in files}
        blobs = read_blobs(self.git, oids.values())
        return {path: decode(blobs[oid]) for path, oid in oids.items()}

    def is_ignored(self, path: Path) -> bool:
        if not path.is_relative_to(self.root):
            return False
        name = f"{path.relative_to(self.root).as_posix()}/"
        return name.startswith(self._ignored_folders)

    @cached_property
    def _ignored_folders(self) -> tuple[str, ...]:
        return tuple(f"{entry.rstrip('/')}/" for entry in self.ignored)

    @cached_property
    def manifests(self) -> list[str]:
        return manifests(self.files)

    def nearest(self, *names: str) -> str | None:
        """The first tracked file of these names in the user's folder or above it."""
        start = PurePosixPath(self.subfolder)
        paths = (str(folder / name) for folder in (start, *start.parents) for name in names)
        return next((path for path in paths if path in self.files), None)

    def named_paths(self) -> dict[str, Path]:
        """Each word of the shell lines, as the path that it would be in the user's folder."""
        return {
            word: Path(os.path.abspath(self.cwd / os.path.expanduser(os.path.expandvars(word))))  # noqa: PTH100, PTH111
            for word in pieces(self.shell_lines)
        }

    @cached_property
    def spellings(self) -> set[str]:
        """The ways to write the root: a shell may have reached it through a link."""
        found = {str(self.root)}
        logical = os.environ.get("PWD", "").removesuffix(f"/{self.subfolder}")
        if logical.startswith("/") and Path(logical).resolve() == self.root:
            found.add(logical)
        for word, path in self.named_paths().items():
            if word.startswith("/") and "\0" not in word:
                found |= {str(p) for p in (path, *path.parents) if _same_folder(p, self.root)}
        return found

    def checkout_in(self, home: Path) -> Path:
        """It ends in the whole path of the user's tree, whose names and spaces may matter."""
        return home / _MIRROR / self.root.relative_to("/")

    def mirror_of(self, checkout: Path) -> Path:
        """The folder that is to a checkout what / is to the user's tree. It lies in its home."""
        return checkout.parents[len(self.root.parts) - 2]

    def unmirrored(self, path: str) -> str:
        return re.sub(rf"^.*/home-\d+/{_MIRROR}(?=/)", "", path)

    def moves_to(self, checkout: Path) -> dict[str, str]:
        """Another spelling may stand unquoted, so it leads to a link with a plain name."""
        is_plain = shlex.quote(str(checkout)) == str(checkout)
        plain = checkout if is_plain else self.mirror_of(checkout).with_name("checkout")
        return dict.fromkeys(self.spellings, str(plain)) | {str(self.root): str(checkout)}


def _same_folder(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def manifests(files: Iterable[str], name: str = "") -> list[str]:
    """The files that declare dependencies; with `name`, only those so called."""
    return [
        path
        for path in files
        if (f"/{path}".endswith(f"/{name}") if name else _MANIFEST.search(path))
        and not _SAMPLES.search(path)
    ]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def relocate(text: str, moves: Mapping[str, str]) -> str:
    """Rewrite the paths in a command or a variable. The longest match wins."""
    spelt = dict(moves)
    home = str(Path.home())
    for old, new in moves.items():
        if old.startswith(f"{home}/"):
            rest, before = old.removeprefix(home), new.removesuffix(old)
            # Spelt out, a home folder with a space in it would need quotes.
            moved = f"{before}${{HOME}}{rest}" if before != new and " " in home else new
            spelt |= {short + rest: moved for short in ("~", "$HOME", "${HOME}")}
    spelt |= {
        old.replace(" ", "\\ "): new.replace(" ", "\\ ") for old, new in spelt.items() if " " in old
    }
    if not spelt:
        return text
    choices = "|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))
    return re.sub(rf"{_PATH_START}({choices})(?![\w.+@-])", lambda found: spelt[found[1]], text)
