import pytest

from forge_support import FakeGitHub
from redproof.forge import transport


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(transport, "BACKOFF", (0, 0))


@pytest.fixture
def hub():
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def forge(hub):
    client = hub.client()
    yield client
    client.close()
