"""Chains that are killed, and chains that race."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

from redproof.chain.breaker import breaker_status
from redproof.memory.progress import list_progress
from shop import BAD, LOOP, Shop

# Runs the real command line, which is killed when it first calls the named function.
KILLED = """
import os, pkgutil, signal, sys
from redproof.cli.main import main

owner, _, name = sys.argv.pop(1).rpartition(".")
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
main()
"""

# Runs the real command line, which takes its diagnosis from the named incident.
DIAGNOSED = """
import sys
from redproof.chain import heal
from redproof.cli.main import main
from redproof.memory.store import Memory

name = sys.argv.pop(1)
heal.diagnose_snapshot = lambda red, *_: heal.load_progress(Memory.open(red.user), name).diagnosis
main()
"""


def _killed(shop, point, *args):
    command = [sys.executable, "-c", KILLED, f"redproof.{point}", *args]
    done = subprocess.run(command, cwd=shop.root, capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr


def _resumes_to(shop, outcome):
    (resumed,) = shop.resume()
    assert shop.resume() == []
    (record,) = shop.records[1:]
    assert (record.id, record.outcome) == (resumed.incident.id, outcome)
    assert len(shop.branches) == breaker_status(shop.memory).count == (outcome == "fixed")


@pytest.mark.parametrize(
    "point",
    [
        "chain.heal.diagnose_snapshot",
        "chain.gating.classify",
        "chain.attempts.proposers_for",
        "chain.attempts.review",
        "repair.verify.judge",
    ],
)
def test_killed_before_it_is_verified_it_resumes_to_one_record_and_no_branch(stopped, point):
    approve = ["approve", stopped.records[0].id, "--by", "Ada"]
    _killed(stopped, point, *(["heal", "--", LOOP] if "diagnose" in point else approve))
    _resumes_to(stopped, "stopped-at-gate")


def test_killed_at_each_later_step_it_resumes_to_one_record_and_one_branch(stopped):
    args = ["approve", stopped.records[0].id, "--by", "Ada"]
    for point in (
        "chain.delivery.reserve",
        "chain.delivery.deliver",  # the place is reserved
        "chain.delivery.utc_now",  # the branch exists
        "chain.delivery.immunisation",
        "memory.store.Memory.append",
        "chain.handled.save_progress",  # the record is stored
    ):
        _killed(stopped, point, *args)
        _resumes_to(Shop(shutil.copytree(stopped.root, stopped.outside / point)), "fixed")
        args = ["resume"]  # which is killed in its turn, a step further on


def test_an_interrupted_heal_says_what_it_left_and_the_next_one_takes_its_place(shop):
    started = shop.outside / "started"
    line = f"test -e {started} || {{ touch {started}; sleep 300; }}"
    command = [sys.executable, "-m", "redproof", "heal", "--", line]
    with subprocess.Popen(command, cwd=shop.root, stderr=subprocess.PIPE, text=True) as chain:
        while chain.poll() is None and not started.exists():
            time.sleep(0.05)
        chain.terminate()
        assert "`redproof resume` records it" in chain.communicate()[1]
    assert (chain.returncode, len(list_progress(shop.memory))) == (130, 1)
    assert (shop.heal_all(line, tries=1), list_progress(shop.memory)) == ([], [])


def test_five_chains_at_once_with_two_repairs_counted_deliver_one(known):
    known.remember_repairs(2)
    known.commit({"cart.py": BAD})
    command = [sys.executable, "-c", DIAGNOSED, known.records[0].id, "heal", "--json", "--", LOOP]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with known.memory.lock("deliveries"):  # hold them all at the last step, then let them race
        chains = [subprocess.Popen(command, cwd=known.root, **pipes) for _ in range(5)]
        while all(chain.poll() is None for chain in chains) and _steps(known) != ["deliver"] * 5:
            time.sleep(1)
        assert known.resume() == []  # they are alive, so they are left alone
    outcomes = sorted(json.loads(chain.communicate()[0])["outcome"] for chain in chains)
    assert outcomes == ["breaker-tripped"] * 4 + ["fixed"]
    assert sorted(chain.returncode for chain in chains) == [0, 3, 3, 3, 3]
    assert (len(known.branches), breaker_status(known.memory).count) == (1, 3)


def _steps(shop):
    return [chain.step for chain in list_progress(shop.memory) if chain.state == "running"]
