import json
from datetime import timedelta

import pytest

from redproof.git import Git
from redproof.memory.store import INCIDENTS, Memory
from redproof.model.moment import timestamp, utc_now


@pytest.fixture
def memory(repo):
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
