"""A checkout that leaves `.harness/` off the disk."""

import json

from redproof.chain.breaker import breaker_status
from redproof.git.command import Git
from redproof.memory.check import check
from redproof.memory.store import INCIDENTS, Memory
from redproof.model.incident import new_incident
from redproof.model.moment import timestamp, utc_now


def test_committed_records_count_and_are_appended_to(repo):
    repair = {"ts": timestamp(utc_now()), "outcome": "fixed", "diff": ".harness/fix.patch"}
    lines = "".join(json.dumps(repair | {"id": name}) + "\n" for name in "abc")
    repo.commit({INCIDENTS: lines, ".harness/fix.patch": "the fix", "app/a.py": ""})
    repo.git("sparse-checkout", "set", "app")
    git = Git(repo.root)
    memory = Memory.open(git)
    assert (breaker_status(memory).tripped, check(memory, git)) == (True, [])
    assert memory.read_diff(memory.find("a")) == "the fix"
    assert not (repo.root / ".harness").exists()
    memory.append(new_incident(utc_now()))
    assert (repo.root / INCIDENTS).read_text().startswith(lines)
