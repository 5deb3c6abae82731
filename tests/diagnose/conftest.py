import compileall
import os

import pytest

from redproof.loop.injection import INJECT
from workspace_support import TOOLS, make_venv


@pytest.fixture(scope="session")
def bare_environment(tmp_path_factory):
    compileall.compile_dir(INJECT, quiet=2)  # as an install does; a loop itself writes no bytecode
    folder = tmp_path_factory.mktemp("bare")
    make_venv(folder)
    return folder


@pytest.fixture(autouse=True)
def quick_loops(monkeypatch, bare_environment):
    """`python` in a loop has no packages, and pytest none of our plugins: both start faster."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    others = [folder for folder in os.get_exec_path() if folder != str(TOOLS)]
    monkeypatch.setenv("PATH", os.pathsep.join([str(bare_environment / "bin"), *others]))
