"""Chains that are killed, and chains that race."""

import json
import signal
import subprocess
import sys
import time

import pytest

from redproof.chain.breaker import breaker_status
from redproof.memory.progress import list_progress
from shop import BAD, LOOP

# Runs the real command line, which is killed when it first calls the named function.
KILLED = """
import os, pkgutil, signal, sys
from redproof.cli.main import main

owner, _, name = sys.argv.pop(1).rpartition(".")
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
main()
"""


@pytest.mark.parametrize(
    ("point", "outcome"),
    [
        ("chain.heal.diagnose", "stopped-at-gate"),
        ("chain.gating.classify", "stopped-at-gate"),
        ("chain.attempts.proposers_for", "stopped-at-gate"),
        ("chain.attempts.review", "stopped-at-gate"),
        ("repair.verify.judge", "stopped-at-gate"),
        ("chain.delivery.reserve", "fixed"),
        ("chain.delivery.deliver", "fixed"),  # the place is reserved
        ("chain.delivery.utc_now", "fixed"),  # the branch exists
        ("chain.delivery.immunisation", "fixed"),
        ("memory.store.Memory.append", "fixed"),
        ("chain.handled.save_progress", "fixed"),  # the record is stored
    ],
)
def test_killed_at_any_step_it_resumes_to_one_record_and_at_most_one_branch(
    stopped, point, outcome
):
    approve = ["approve", stopped.records[0].id, "--by", "Ada"]
    args = ["heal", "--", LOOP] if "diagnose" in point else approve
    command = [sys.executable, "-c", KILLED, f"redproof.{point}", *args]
    done = subprocess.run(command, cwd=stopped.root, capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    (resumed,) = stopped.resume()
    assert stopped.resume() == []
    (record,) = stopped.records[1:]
    assert (record.id, record.outcome) == (resumed.incident.id, outcome)
    assert len(stopped.branches) == breaker_status(stopped.memory).count == (outcome == "fixed")


def test_five_chains_at_once_with_two_repairs_counted_deliver_one(known):
    known.remember_repairs(2)
    known.commit({"cart.py": BAD})
    command = [sys.executable, "-m", "redproof", "heal", "--json", "--", LOOP]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with known.memory.lock("deliveries"):  # hold them all at the last step, then let them race
        chains = [subprocess.Popen(command, cwd=known.root, **pipes) for _ in range(5)]
        while all(chain.poll() is None for chain in chains) and _steps(known) != ["deliver"] * 5:
            time.sleep(0.3)
        assert known.resume() == []  # they are alive, so they are left alone
    outcomes = sorted(json.loads(chain.communicate()[0])["outcome"] for chain in chains)
    assert outcomes == ["breaker-tripped"] * 4 + ["fixed"]
    assert sorted(chain.returncode for chain in chains) == [0, 3, 3, 3, 3]
    assert (len(known.branches), breaker_status(known.memory).count) == (1, 3)


def _steps(shop):
    return [chain.step for chain in list_progress(shop.memory) if chain.state == "running"]
