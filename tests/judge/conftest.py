import itertools
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

import redproof.loop
from redproof.config import TriageSettings
from redproof.loop.outcome import read_outcome
from redproof.loop.world import Run, World

INJECTED = Path(redproof.loop.__file__).parent / "inject"


@pytest.fixture
def run(tmp_path):
    """Write files into one project, run a line there with the reporter, and read the outcome."""
    numbers = itertools.count()
    checkout = tmp_path / "the project"
    checkout.mkdir()
    start = tmp_path / "start"
    start.mkdir()
    (start / "sitecustomize.py").write_text("import redproof_pytest")

    def run(command, files=None, *, timeout=120, phase="loop"):
        for name, content in (files or {}).items():
            path = checkout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(textwrap.dedent(content))
        folder = tmp_path / f"run-{next(numbers)}"
        folder.mkdir()
        env = {
            **{name: value for name, value in os.environ.items() if "PYTEST" not in name},
            "REDPROOF_RUN": str(folder),
            "PYTHONPATH": f"{start}{os.pathsep}{INJECTED}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        with (folder / "log").open("wb") as log:
            try:
                code = subprocess.run(
                    ["sh", "-c", command],
                    cwd=checkout,
                    env=env,
                    stdout=log,
                    stderr=log,
                    stdin=subprocess.DEVNULL,
                    timeout=timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                code = None
        done = Run(World("", "", command), phase, code, {}, folder / "log", checkout, folder)
        return read_outcome(done, TriageSettings())

    return run
