"""Run a patch, which is untrusted: with few variables, and in a sandbox where there is one."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from redproof.config import VerifySettings
from redproof.ecosystems.table import gathered, named
from redproof.errors import BadInput
from redproof.git.trees import list_tree
from redproof.loop.injection import MARKER
from redproof.loop.mounts import Mount
from redproof.loop.processes import SHELL_NAME, Processes
from redproof.loop.project import Project
from redproof.loop.sandbox import Sandbox, why_unavailable
from redproof.loop.variables import NETWORK, allowed_variables
from redproof.redact import is_dotenv

_PACKAGES = named(gathered("environments"))
_OURS = ("PWD", "REDPROOF_CHAIN", "REDPROOF_STARTUP", "REDPROOF_INJECT", "REDPROOF_RECORDING")
_FOR_INSTALLS = (*NETWORK, *gathered("registry_variables"))


@dataclass(frozen=True)
class Isolation:
    settings: VerifySettings
    no_sandbox: str | None  # why there is none

    @classmethod
    def from_settings(cls, settings: VerifySettings) -> "Isolation":
        reason = "it is switched off" if settings.sandbox == "off" else why_unavailable()
        if reason and settings.sandbox == "required":
            raise BadInput(
                f"[verify] sandbox is required, but {reason}.",
                "Install bubblewrap, and allow user namespaces.",
            )
        return cls(settings, reason)

    @property
    def description(self) -> str:
        if self.no_sandbox:
            return f"allow-listed variables only, with no sandbox: {self.no_sandbox}"
        return "bubblewrap with no network for build and loop, and allow-listed variables"


class IsolatedProcesses(Processes):
    def __init__(self, isolation: Isolation, project: Project) -> None:
        super().__init__()
        self._settings, self._project = isolation.settings, project
        committed = list_tree(project.git, "HEAD")
        present = (*project.files, *project.ignored)
        self._dot_envs = [p for p in present if is_dotenv(p) and p not in committed]
        self._sandbox = None
        if not isolation.no_sandbox:
            self._sandbox = Sandbox(project, self._dot_envs, self._settings.readable)

    def run(
        self,
        command: str,
        *,
        cwd: Path,
        env: Mapping[str, str],
        log: Path,
        timeout: float,
        mounts: Sequence[Mount] = (),
        watch: Callable[[int], bool] | None = None,
    ) -> int | None:
        installs = log.stem == "setup"
        checkout, folder = Path(env["REDPROOF_CHECKOUT"]), Path(env[MARKER])
        env = self._variables(env, installs)
        for path in (checkout / name for name in self._dot_envs):
            if path.is_file() and path.parent.resolve().is_relative_to(checkout):
                path.unlink()
        if self._sandbox is None:
            return super().run(
                command, cwd=cwd, env=env, log=log, timeout=timeout, mounts=mounts, watch=watch
            )
        home = self._project.mirror_of(checkout).parent
        writable = (home, folder)
        env |= {"TMPDIR": "/tmp", "XDG_CACHE_HOME": str(home / "cache")}
        wrapper = self._sandbox.command([*writable, checkout], cwd, network=installs)
        line = shlex.join(["exec", *wrapper, self._shell, "-c", command, SHELL_NAME])
        links = _outward_links(writable)
        try:
            return super().run(
                line, cwd=cwd, env=env, log=log, timeout=timeout, mounts=mounts, watch=watch
            )
        finally:
            # We write in these folders too, from outside the sandbox, and would follow a link.
            for link, _ in _outward_links(writable) - links:
                link.unlink()

    def _variables(self, env: Mapping[str, str], installs: bool) -> dict[str, str]:
        extra = (*_OURS, *self._settings.env, *(_FOR_INSTALLS if installs else ()))
        allowed = allowed_variables(os.environ, extra)
        return {
            name: value
            for name, value in env.items()
            if name in allowed
            or name not in os.environ  # the workspace set it
            or (name.startswith("REDPROOF_") and value != os.environ[name])
        }


def _outward_links(folders: tuple[Path, ...]) -> set[tuple[Path, str]]:
    """Apart from those by which environments and packages reach their programs."""
    found = set()
    for top in folders:
        for folder, children, files in os.walk(top):
            is_bin = Path(folder).name in ("bin", ".bin")
            for path in (Path(folder, name) for name in children + ([] if is_bin else files)):
                target = os.path.realpath(path) if path.is_symlink() else None
                if target and not any(map(Path(target).is_relative_to, folders)):
                    found.add((path, target))
            if _PACKAGES.search(folder):
                children.clear()
    return found
