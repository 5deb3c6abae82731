import os
import sys

import pytest
from hypothesis import settings

from support import Repo

# Where bytecode is switched off, each redproof that a test starts would compile all it imports.
sys.dont_write_bytecode = False

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")

FOREIGN_VARIABLES = ("GIT_", "REDPROOF_", "GITHUB_", "GH_", "GITLAB_", "GITEA_", "CI_", "TEMPORAL_")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """Keep the developer's git settings, forge and cache out of every test."""
    for name in [name for name in os.environ if name.startswith(FOREIGN_VARIABLES)]:
        if name != "GITHUB_OPENAPI":
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")
