import json
from datetime import timedelta

import pytest

from redproof.git.command import Git
from redproof.memory.files import Busy
from redproof.memory.store import INCIDENTS, Memory
from redproof.model.moment import timestamp, utc_now


@pytest.fixture
def memory(request, tmp_path):
    """In a repository only for the tests that ask for `repo`: most need none."""
    if "repo" not in request.fixturenames:
        (tmp_path / "project").mkdir()
        return Memory(tmp_path / "project", tmp_path / "private")
    repo = request.getfixturevalue("repo")
    repo.commit({"README": "x\n"})
    return Memory.open(Git(repo.root))


@pytest.fixture
def by_hand(memory):
    """Append to the incident file as an editor would: a dict as a JSON line, bytes as they are."""

    def append(*items):
        path = memory.root / INCIDENTS
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            for item in items:
                file.write(item if isinstance(item, bytes) else json.dumps(item).encode() + b"\n")

    return append


@pytest.fixture
def fixed():
    def record(name, hours_ago=1, **fields):
        ts = timestamp(utc_now() - timedelta(hours=hours_ago))
        return {"id": name, "ts": ts, "outcome": "fixed", "verified": True, **fields}

    return record


@pytest.fixture
def locks_held(memory, monkeypatch):
    """Watch a function: the list that is returned gets the locks that are held at each call."""

    def is_held(name):
        try:
            with memory.lock(name, seconds=0):
                return False
        except Busy:
            return True

    def watch(owner, name):
        real, calls = getattr(owner, name), []

        def watched(*args):
            calls.append(list(filter(is_held, ("breaker", "incidents"))))
            return real(*args)

        monkeypatch.setattr(owner, name, watched)
        return calls

    return watch
