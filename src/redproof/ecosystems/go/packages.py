"""Go's build cache goes by content and is safe to share. Its cache of test results is not."""

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import starmap
from pathlib import Path

from redproof.ecosystems.go.formats import PREFIX
from redproof.ecosystems.packages import Versions, bare, pin, versions_in
from redproof.loop.checkout import Checkout
from redproof.loop.packages import locked_for, reached
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.registry import ask, consult
from redproof.loop.run_setup import RunSetup
from redproof.loop.toolchain import Toolchain
from redproof.loop.world import Run
from redproof.text import decode


class Go(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._saved_flags: str | None = None
        if manifests(project.manifests, "go.mod"):
            # The variable would hide what `go env -w` has saved. In a module, go may download.
            self._saved_flags = ask(["go", "env", "GOFLAGS"], project, home.parent).strip()

    def configure(self, setup: RunSetup) -> None:
        if self._saved_flags is not None:
            # A cached pass would make a flaky test look steady.
            setup.env["GOFLAGS"] = f"-count=1 {setup.env.get('GOFLAGS', self._saved_flags)}".strip()

    def finish(self, setup: RunSetup) -> None:
        pins = {name: to for name, to in setup.world.packages if name.startswith(PREFIX) and to}
        if not (pins and (path := self._project.nearest("go.mod"))):
            return
        file, where = setup.root / path, folder_of(path)
        before = file.read_bytes()
        setup.require("setup", shlex.join(["go", "get", *starmap(pin, pins.items())]), where)
        was, now = (versions_in(decode(data)) for data in (before, file.read_bytes()))
        if any(now.get(name) != was[name] for name in was.keys() - pins.keys()):
            # Go has also moved the modules that require them, and any of those may be the cure.
            file.write_bytes(before)
            edits = [f"-replace={bare(name)}={pin(name, to)}" for name, to in pins.items()]
            setup.require("setup", shlex.join(["go", "mod", "edit", *edits]), where)
        setup.require("setup", "go list -mod=mod -e -deps -test ./...", where)  # fills in go.sum
        if (file.parent / "vendor/modules.txt").exists():
            setup.require("setup", "go mod vendor", where)


class GoModules:
    manager = "go"

    def __init__(self, project: Project, run: Run, checkout: Checkout) -> None:
        self._project = project
        self.installed = locked_for(project, "go.mod", "go|gotestsum")

    def published(self, name: str) -> list[str]:
        with tempfile.TemporaryDirectory() as outside:  # in a module, go may edit go.sum
            question = ["go", "list", "-mod=mod", "-m", "-versions", bare(name)]
            listed = reached(consult(question, self._project, Path(outside))).out.split()[1:]
        return [version for version in listed if "-" not in version]

    def resolve(self, wanted: Mapping[str, str], before: datetime | None) -> Versions:
        return {}  # go.mod gives the same versions on any day

    def install_line(self, requirements: Sequence[str]) -> str | None:
        return None
