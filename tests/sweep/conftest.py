import functools
import ssl

import pytest

from forge_support import FakeGitHub
from sweep_support import Swept

_context = functools.cache(ssl.create_default_context)


@pytest.fixture(autouse=True)
def certificates_read_once(monkeypatch):
    """Each beat makes a client, and reading them is most of what a small beat costs."""
    monkeypatch.setattr(ssl, "create_default_context", _context)


@pytest.fixture
def hub():
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def clone(tmp_path, hub):
    """No commit, no settings and no remote."""
    return Swept(tmp_path / "clone", hub)
