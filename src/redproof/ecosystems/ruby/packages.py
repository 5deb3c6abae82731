"""RSpec and Minitest record each test's result, whatever starts them and whatever they print."""

import os
import shutil
from pathlib import Path

from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup
from redproof.loop.toolchain import Toolchain

_HOOKS = Path(__file__).parent / "hooks"


class Ruby(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._needed = any(path.endswith(".rb") for path in project.files)
        self._hooks = home / "ruby"  # where a sandboxed run can see them too

    def configure(self, setup: RunSetup) -> None:
        if not self._needed:
            return
        if not self._hooks.exists():
            shutil.copytree(_HOOKS, self._hooks)
        # Minitest loads every plug-in on the load path.
        paths = (setup.env.get("RUBYLIB"), str(self._hooks))
        setup.env["RUBYLIB"] = os.pathsep.join(filter(None, paths))
        hook = self._hooks / "redproof_rspec.rb"
        setup.env["SPEC_OPTS"] = f"--require {hook} {setup.env.get('SPEC_OPTS', '')}".strip()
