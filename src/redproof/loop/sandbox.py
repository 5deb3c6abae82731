"""The view that bubblewrap gives a patch: tools to read, its checkout to write, nothing private."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from redproof.ecosystems.table import gathered
from redproof.git.command import Git
from redproof.loop.injection import INJECT
from redproof.loop.project import Project
from redproof.loop.scratch import cache_folder
from redproof.text import one_line

_BASE = (
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all",
    "--die-with-parent", "--new-session", "--cap-drop", "ALL",
)  # fmt: skip
# Credentials and sockets live here, and a read-only mount does not stop a connection.
_PRIVATE = ("/run", "/var/run", "/tmp", "/var/tmp", "/home", "/root")
_TOOLS_AT_HOME = (".asdf", ".local/share/mise", *gathered("home_folders"))
# Only parts of these are shown, since they also hold credentials.
_SHARED = {
    name.partition("/")[0] for name in _TOOLS_AT_HOME if name.startswith(".") and "/" in name
}


def why_unavailable() -> str | None:
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    done = subprocess.run(["bwrap", *_BASE, "true"], input=b"", capture_output=True)
    said = one_line(done.stderr.decode(errors="replace"))
    return f"bubblewrap does not work here ({said})" if done.returncode else None


class Sandbox:
    def __init__(self, project: Project, secrets: Iterable[str], readable: Iterable[str]) -> None:
        home, git_dir = Path.home().resolve(), Git(project.root).common_dir()
        private = {path for path in (*map(_real, _PRIVATE), home) if path.is_dir() and path.name}
        wanted = [
            *(project.root, git_dir / "objects", project.git.root, INJECT, cache_folder()),
            *(home / name for name in _TOOLS_AT_HOME),
            *(project.root / Path(name).expanduser() for name in readable),
            *_installations(project),
        ]
        shown = {
            path
            for path in (*wanted, *map(_real, wanted))
            if os.path.exists(path)  # noqa: PTH110
            and any(map(_real(path.parent).is_relative_to, private))
            and not any(folder.is_relative_to(_real(path)) for folder in private)
        }
        self._mounts = [word for folder in sorted(private) for word in ("--tmpfs", str(folder))]
        for path in sorted(shown):
            if shown.isdisjoint(path.parents):
                self._mounts += ["--ro-bind", str(path), str(path)]
        # A remote's address or an extra header in git's settings may hold the forge's token.
        self._mounts += ["--tmpfs", str(git_dir)]
        for store in filter(Path.exists, (git_dir / "objects", *git_dir.glob("modules/*/objects"))):
            self._mounts += ["--ro-bind", str(store), str(store)]
        for path in (_real(project.root / name) for name in secrets):
            if path.is_file():
                self._mounts += ["--ro-bind", os.devnull, str(path)]

    def command(self, writable: Sequence[Path], cwd: Path, *, network: bool) -> list[str]:
        """The words to put before a program and its arguments."""
        words = [shutil.which("bwrap") or "bwrap", *_BASE, *self._mounts]
        for folder in map(str, writable):
            words += ["--bind", folder, folder]
        if network:
            resolver = str(_real("/etc/resolv.conf"))
            words += ["--share-net", "--ro-bind-try", resolver, resolver]
        return [*words, "--chdir", str(cwd), "--"]


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _installations(project: Project) -> Iterator[Path]:
    """Where the programs on PATH and in the command live, with the interpreters behind them."""
    named = [path for word, path in project.named_paths().items() if "/" in word]
    yield from named
    folders = [Path(each) for each in os.get_exec_path(project.environ) if each.startswith("/")]
    folders += [path.parent for path in named if path.parent.name == "bin"]
    roots = filter(None, map(os.environ.get, gathered("root_variables")))
    folders += [Path(root, "bin") for root in roots]
    folders += [project.root / name / "bin" for name in project.ignored if name.endswith("/")]
    for folder in folders:
        interpreters = (_real(folder / name) for name in gathered("interpreters"))
        for each in (folder, *(path.parent for path in interpreters)):
            is_shared = each.parent.name in _SHARED
            yield each
            if each.name in ("bin", ".bin", "shims") and not is_shared:
                yield each.parent
