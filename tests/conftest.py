import os
import sys

import pytest
from hypothesis import settings

from redproof.memory.state_branch import CI_VARIABLES
from support import Repo

# Where bytecode is switched off, each redproof that a test starts would compile all it imports.
sys.dont_write_bytecode = False

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")

FOREIGN_PREFIXES = ("GIT_", "REDPROOF_", "GITHUB_", "GH_", "GITLAB_", "GITEA_", "CI_", "TEMPORAL_")
# pytest's use of readline leaves COLUMNS and LINES to its workers.
TERMINAL_NAMES = ("FORCE_COLOR", "COLUMNS", "LINES")
AGENT_NAMES = ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR")
FOREIGN_NAMES = (*CI_VARIABLES, *TERMINAL_NAMES, *AGENT_NAMES, "PYTEST_ADDOPTS")


def isolate(monkeypatch, tmp_path_factory):
    """Keep the machine's git settings, forge, CI service, coding agent, terminal and cache out."""
    for name in list(os.environ):
        is_foreign = name.startswith(FOREIGN_PREFIXES) or name in FOREIGN_NAMES
        if is_foreign and name != "GITHUB_OPENAPI":
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session", autouse=True)
def isolated_session(tmp_path_factory):
    """Fixtures that several tests share are built before any one test is isolated."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, tmp_path_factory)
        yield


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    isolate(monkeypatch, tmp_path_factory)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")
