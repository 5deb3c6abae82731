"""A diagnosis that runs out of budget says how far it got, and the next goes on from there."""

import sqlite3
import zlib

import pytest

from diagnose_support import UNITTEST, cases, diagnosis_of
from redproof.diagnose import remembered
from redproof.diagnose.causes.environment import family as environment
from redproof.diagnose.experiments import Experiments, OutOfBudget

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def history(repo, tmp_path, monkeypatch):
    """Sixteen commits, of which the sixth breaks it. So does a file outside, while it is there."""
    monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path / "cache"))
    repo.outage = tmp_path / "outage"
    repo.loop = f"sh -c 'echo {TOKEN}; seq 3; test ! -e {repo.outage} && grep -q on switch'"
    repo.commits = [
        repo.commit({"switch": "on\n" if number < 5 else "off\n", "notes": f"{number}\n"})
        for number in range(16)
    ]
    return repo


def cut_short(repo, runs):
    start = Experiments._start

    def within_budget(self, what):
        if self.count >= runs or "proof" in what:
            raise OutOfBudget
        return start(self, what)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Experiments, "_start", within_budget)
        return diagnosis_of(repo, repo.loop, good=repo.commits[0])


def recalled(found):
    return [step for step in found["search"] if step["what"].endswith("remembered")]


def stored(tmp_path):
    with sqlite3.connect(tmp_path / "cache" / remembered.FILE) as db:
        return [zlib.decompress(run) for (run,) in db.execute("SELECT run FROM runs")]


def test_a_search_of_history_that_ended_is_not_said_to_have_commits_left(repo, monkeypatch):
    def out_of_budget(_):
        raise OutOfBudget

    monkeypatch.setattr(environment, "investigate", out_of_budget)
    for number in "12":
        repo.commit({"shop.py": f"RATE = {number}\n"})
    repo.write({"test_shop.py": cases("import shop", it="assert not shop.RATE")})
    found = diagnosis_of(repo, UNITTEST)
    assert found["stop_reason"] == "budget"
    assert found["cause"].startswith("This check is new and has never passed")


def test_each_try_gets_further_and_the_proof_is_fresh(history, tmp_path):
    first = cut_short(history, 4)
    assert (first["stop_reason"], first["family"], first["commit"]) == ("budget", "code", None)
    assert first["cause"].startswith("It is green at ")
    assert first["cause"].endswith(" are left.")
    assert "goes on from here" in first["would_prove"]
    assert stored(tmp_path)
    assert TOKEN.encode() not in b"".join(stored(tmp_path))

    second = cut_short(history, 40)
    assert recalled(second)
    assert second["cause"] == "Not yet proven: In switch, `on` became `off`."

    last = diagnosis_of(history, history.loop, good=history.commits[0])
    assert (last["status"], last["commit"]) == ("proven", history.commits[5])
    assert sum(step["runs"] for step in last["toggle"]) == 5
    assert last["runs"] == 2 + 2 + 5  # the red state and control, two commits, and the proof
    assert not stored(tmp_path)


def test_runs_from_an_outage_do_not_mislead_the_next_diagnosis(history):
    history.outage.touch()
    assert "red back to" in cut_short(history, 3)["cause"]
    history.outage.unlink()
    found = diagnosis_of(history, history.loop, good=history.commits[0])
    assert (found["status"], found["commit"]) == ("proven", history.commits[5])


def test_runs_are_not_recalled_in_another_environment(history, monkeypatch):
    cut_short(history, 4)
    monkeypatch.setenv("SHOP_REGION", "eu")
    assert not recalled(cut_short(history, 4))


def test_the_cache_keeps_to_its_size_and_survives_damage(history, tmp_path, monkeypatch):
    monkeypatch.setattr(remembered, "MAX_BYTES", 1)
    cut_short(history, 4)
    assert not stored(tmp_path)
    (tmp_path / "cache" / remembered.FILE).write_text("not a database")
    assert "goes on" not in cut_short(history, 4)["would_prove"]
    assert "goes on" in cut_short(history, 4)["would_prove"]
