import itertools
import os
import subprocess
import textwrap

import pytest

from redproof.config import TriageSettings
from redproof.ecosystems.site import Site
from redproof.loop.injection import with_startup
from redproof.loop.outcome import read_outcome
from redproof.loop.recording import attach
from redproof.loop.world import Run, World


@pytest.fixture
def run(tmp_path):
    """Write files into one project, run a line there with the reporters, and read the outcome."""
    numbers, written = itertools.count(), set()
    checkout = tmp_path / "the project"
    checkout.mkdir()

    def run(command, files=None, *, timeout=300, phase="loop", env=None):
        for name, content in (files or {}).items():
            path = checkout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(textwrap.dedent(content))
            written.add(name)
        folder = tmp_path / f"run-{next(numbers)}"
        folder.mkdir()
        site = Site(root=checkout, files=written, folder=folder)
        variables = {
            **{name: value for name, value in os.environ.items() if "PYTEST" not in name},
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        line, variables = with_startup(command, attach(site, variables))
        with (folder / "log").open("wb") as log:
            try:
                code = subprocess.run(
                    ["sh", "-c", line],
                    cwd=checkout,
                    env=variables | (env or {}),
                    stdout=log,
                    stderr=log,
                    stdin=subprocess.DEVNULL,
                    timeout=timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                code = None
        done = Run(World("", "", command), phase, code, {}, folder / "log", site)
        return read_outcome(done, TriageSettings())

    return run
