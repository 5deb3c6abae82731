"""The uncommitted changes that an incident failed with."""

import os
import shutil
from pathlib import Path

import pytest

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.git.trees import list_tree, pack
from redproof.loop.snapshot import Snapshot
from redproof.memory import states
from redproof.memory.store import Memory

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def git(repo):
    repo.commit({"app.py": f"KEY = '{TOKEN}'\n", "old.txt": "old\n"})
    return Git(repo.root)


def store(git):
    with Snapshot.take(git, git.root) as snapshot:
        return snapshot.red, states.store_state(snapshot.git, Memory.open(git), snapshot.red)


def restored(git, red):
    with Snapshot.restore(git, Memory.open(git), red) as snapshot:
        tree = snapshot.red.tree
        return tree, {path: snapshot.git.read(tree, path) for path in list_tree(snapshot.git, tree)}


def stored(git):
    files = (Memory.open(git).private / "states").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def test_a_state_outlives_the_changes_that_it_holds(repo, git):
    repo.write({"app.py": f"KEY = '{TOKEN}'\nx = 1\n", "old.txt": None, "new/a b.txt": "new\n"})
    red, secret = store(git)
    repo.git("stash", "--include-untracked")
    assert (restored(git, red)[0], secret) == (red.tree, ())


def test_secrets_and_data_are_lent_by_the_working_tree_and_not_stored(repo, git):
    other, data = "npm_" + "c3D4" * 9, b"\0" + os.urandom(1000)
    repo.write({".npmrc": f"_authToken={other}\n", ".env": "MODE=live\n", "dump": data, "a": "a\n"})
    red, secret = store(git)
    assert set(secret) == {".npmrc", ".env"}
    assert not any(part in stored(git) for part in (other.encode(), b"live", data))
    assert restored(git, red)[0] == red.tree
    repo.write({".npmrc": None, "dump": b"later", "a": None})
    tree, files = restored(git, red)
    assert (tree == red.tree, ".npmrc" in files) == (False, False)
    assert (files["dump"], files["a"]) == (b"later", b"a\n")


def test_each_content_is_stored_once_and_only_the_latest_states_are_kept(repo, git, monkeypatch):
    monkeypatch.setattr(states, "MAX_STATES", 2)
    monkeypatch.setattr(states, "MAX_STATE_BYTES", 100)
    repo.write({"rows.csv": "shared row\n", "large.csv": "bulk\n" * 100})
    reds = []
    for word in ("first", "second", "third"):
        repo.write({"old.txt": word})
        reds.append(store(git)[0])
    counts = [stored(git).count(word) for word in (b"shared", b"bulk", b"first", b"second")]
    assert counts == [1, 0, 0, 1]
    assert restored(git, reds[1])[0] == reds[1].tree
    with pytest.raises(BadInput, match="no longer in this clone"):
        restored(git, reds[0])


def test_states_in_each_stored_format_open(repo, git):
    repo.write({"old.txt": "edited\n"})
    memory = Memory.open(git)
    with Snapshot.take(git, git.root) as snapshot:
        red = snapshot.red
        packed = memory.private / f"states/{red.commit}-{red.tree}.pack"
        memory.write_state(str(packed), pack(snapshot.git, red.tree, red.commit))
    repo.git("checkout", ".")
    assert restored(git, red)[0] == red.tree
    packed.unlink()
    shutil.copytree(Path(__file__).parent / "samples/state-1", packed.parent, dirs_exist_ok=True)
    packed.with_name("state.json").rename(packed.with_suffix(".json"))
    assert restored(git, red)[0] == red.tree
