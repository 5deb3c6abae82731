"""Clones that share nothing but a remote."""

import json
import threading

import pytest

from redproof.chain.breaker import breaker_status, ledger_path, reserve
from redproof.errors import BadInput
from redproof.memory.progress import Progress, list_progress, save_progress
from redproof.memory.remote import Unreachable
from redproof.memory.state_branch import pull, sync, transact
from redproof.model.incident import Incident
from redproof.model.repair import RedState
from sweep_support import STATE_BRANCH, Swept

SECRET = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def clones(tmp_path):
    first = Swept(tmp_path / "first")
    first.commit({"redproof.toml": STATE_BRANCH})
    return first, Swept(tmp_path / "second", origin=first.with_origin())


def incident(name, **fields):
    return Incident(id=name, ts="2026-03-01T10:00:00Z", **fields)


def on_branch(clone, *args):
    return clone.git("--git-dir", str(clone.root.parent / "origin.git"), *args)


def refuse_pushes(clone):
    hook = clone.root.parent / "origin.git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    return hook


def test_both_sides_records_are_kept_once_and_nothing_else_moves(clones):
    before = [(clone.untouched(), clone.git("branch")) for clone in clones]
    for name, clone in zip("ab", clones, strict=True):
        clone.memory.append(incident(name))
    for clone in (*clones, *clones):
        sync(clone.memory)
    assert [sorted(record.id for record in clone.records) for clone in clones] == [["a", "b"]] * 2
    assert on_branch(clones[0], "rev-list", "--count", "redproof-state") == "2"
    assert [(clone.untouched(), clone.git("branch")) for clone in clones] == before
    clones[0].write({".harness/incidents.jsonl": None})
    sync(clones[0].memory)
    assert len(clones[0].records) == 2


def test_racing_clones_get_three_places_between_them(clones):
    granted = []

    def take(memory, name):
        for number in range(3):
            wanted = f"{name}{number}"
            change = lambda: reserve(memory, wanted)  # noqa: B023, E731
            granted.append(transact(memory, change, [ledger_path(memory)]))

    racers = [threading.Thread(target=take, args=(c.memory, c.root.name)) for c in clones]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert sorted(granted) == [False] * 3 + [True] * 3


def test_a_change_that_cannot_be_pushed_is_undone(clones):
    memory = clones[0].memory
    refuse_pushes(clones[0])
    with pytest.raises(Unreachable, match="could not be pushed"):
        transact(memory, lambda: reserve(memory, "a"), [ledger_path(memory)])
    assert breaker_status(memory).count == 0


def test_peoples_commands_read_the_branch_and_write_to_it(clones):
    runner, laptop = clones
    assert all(reserve(runner.memory, name) for name in "abc")
    runner.memory.append(incident("from-ci"))
    sync(runner.memory)
    assert laptop.redproof("memory", "show", "from-ci").code == 0
    hook = refuse_pushes(laptop)
    unsent = laptop.redproof("breaker", "reset", "--by", "Ada", "--reason", "Read them.")
    assert unsent.code == 1 and "this clone only" in unsent.err and "redproof sync" in unsent.err
    hook.unlink()
    assert laptop.redproof("sync").code == 0
    pull(runner.memory)
    assert not breaker_status(runner.memory).tripped


def test_secrets_uncommitted_work_and_chains_in_midstep_stay_at_home(clones):
    first, second = clones
    first.write({".harness/incidents.jsonl": json.dumps({"id": "a", "symptom": SECRET})})
    dirty = RedState(commit="c", tree="t", dirty=True)
    save_progress(first.memory, Progress(incident=incident("mine"), state="done", red=dirty))
    first.memory.save_file("mine", "fix.patch", "unpublished")
    for step in ("verify", "deliver"):
        save_progress(first.memory, Progress(incident=incident(step), step=step))
    sync(first.memory)
    sync(first.memory)
    pull(second.memory)
    sent = on_branch(first, "log", "--patch", "redproof-state")
    assert SECRET not in sent and "unpublished" not in sent
    assert [chain.step for chain in list_progress(second.memory)] == ["deliver"]
    assert len(first.records) == len(second.records) == 1


def test_one_chain_that_two_machines_finished_has_one_record(clones):
    for clone in clones:
        clone.memory.append(incident("a", report="report.md", gated_on=clone.root.name))
    for clone in (*clones, *clones):
        sync(clone.memory)
    assert [len(clone.records) for clone in clones] == [1, 1]


def test_the_branch_can_place_no_other_file_and_a_later_format_is_refused(clones):
    first, second = clones
    first.git("switch", "--quiet", "--orphan", "redproof-state")
    planted = {"redproof.toml": "", ".harness/x.py": "", "state/machine": "x"}
    first.commit({"format": "1\n", **planted})
    first.git("push", "--quiet", "origin", "redproof-state")
    pull(second.memory)
    assert not second.git("status", "--porcelain") and not second.memory.read_state("machine")
    first.commit({"format": "2\n"})
    first.git("push", "--quiet", "origin", "redproof-state")
    with pytest.raises(BadInput, match="later redproof"):
        pull(second.memory)
