"""Each checkout has its own `target`. Cargo trusts file times, which a switch keeps honest."""

import os
import re
import shlex
from pathlib import Path

from redproof.ecosystems.rust import crates
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.run_setup import RunSetup
from redproof.loop.toolchain import Toolchain


class Cargo(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._crates = [folder_of(path) for path in manifests(project.manifests, "Cargo.toml")]
        self._private_target = home / "cargo-target"

    def configure(self, setup: RunSetup) -> None:
        if self._crates and _has_shared_target(setup.env):
            if shared := setup.env.get("CARGO_TARGET_DIR", "").rstrip("/"):
                if not Path(shared).is_absolute():
                    return
                setup.moves[shared] = str(self._private_target)
            setup.env["CARGO_TARGET_DIR"] = str(self._private_target)

    def finish(self, setup: RunSetup) -> None:
        crates.pin(setup)
        manifest = self._project.nearest("Cargo.toml")
        binary = re.search(r"target/(debug|release)/", setup.world.command)
        if manifest and binary and not re.search(r"\bcargo b(uild)?\b", setup.world.command):
            profile = " --release" if binary[1] == "release" else ""
            setup.builds.append(f"cargo build{profile} --manifest-path {shlex.quote(manifest)}")


def _has_shared_target(env: dict[str, str]) -> bool:
    config = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "config.toml")
    configured = config.is_file() and b"target-dir" in config.read_bytes()
    return configured or bool(env.keys() & {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"})
