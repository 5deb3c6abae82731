import socket
import subprocess
from contextlib import suppress

import pytest

from redproof.fleet.clone import current_clone
from redproof.fleet.file import load_fleet
from redproof.fleet.variables import Variables
from redproof.memory.files import Busy
from redproof.memory.remote import Unreachable
from redproof.memory.store import Memory


def fleet_of(folder, url, more=""):
    (folder / "fleet.toml").write_text(f"[[repository]]\nname = 'shop'\nurl = '{url}'\n{more}")
    return load_fleet(folder / "fleet.toml")


@pytest.fixture
def clone(repo, tmp_path):
    repo.commit({"a.txt": "one"})
    listed = fleet_of(tmp_path, repo.root).find("shop")
    return lambda: current_clone(tmp_path / "clones", listed)


def test_it_follows_a_rewritten_and_renamed_default_branch(repo, clone):
    with clone() as git:
        Memory.open(git).write_state("kept.json", b"{}")
    repo.git("checkout", "--quiet", "--orphan", "trunk")
    tip = repo.commit({"a.txt": "two"})
    repo.git("tag", "v2")
    with clone() as git:
        assert (git.commit("HEAD"), git.commit("v2")) == (tip, tip)
        assert git.text("symbolic-ref", "refs/remotes/origin/HEAD").endswith("/trunk")
        assert (git.root / "a.txt").read_text() == "two"
        assert Memory.open(git).read_state("kept.json")


@pytest.mark.parametrize("ending", [KeyboardInterrupt, Unreachable("The push failed.")])
def test_state_that_a_broken_beat_never_sent_is_dropped(clone, ending):
    with suppress(KeyboardInterrupt, Unreachable), clone() as git:
        Memory.open(git).write_state("chains/INC-1.json", b"{}")
        Memory.open(git).save_file("INC-1", "report.md", "")
        git.run("branch", "redproof/INC-1")
        raise ending
    with clone() as git:
        assert not Memory.open(git).list_state("chains")
        assert not (git.root / ".harness").exists()
        assert not git.find_commit("redproof/INC-1")


def test_two_workers_in_one_folder_take_turns(clone):
    with clone(), pytest.raises(Busy), clone():
        pass


def test_a_server_that_hangs_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("redproof.fleet.clone.ANSWER_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"git://127.0.0.1:{silent.getsockname()[1]}/octo/shop"
        listed = fleet_of(tmp_path, url, "forge = 'none'").find("shop")
        with pytest.raises(Unreachable, match="did not answer"), current_clone(tmp_path, listed):
            pass


def test_git_is_told_the_token_for_its_own_server_only(tmp_path):
    fleet = fleet_of(tmp_path, "https://github.example/octo/shop", "token_variable = 'SHOP'")
    env = Variables(fleet, {"SHOP": "a%s $b", "PATH": "/usr/bin:/bin"}).of(fleet.find("shop"))

    def asked(host):
        question = f"protocol=https\nhost={host}\n"
        done = subprocess.run(
            ["git", "credential", "fill"],
            input=question,
            env=env | {"GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            text=True,
        )
        return done.stdout

    assert "password=a%s $b\n" in asked("github.example")
    assert "password" not in asked("github.example.org")
