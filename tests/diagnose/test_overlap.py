"""Runs that start ahead on an idle core change no answer, and get in no other's way."""

import itertools
import threading
from dataclasses import replace

import pytest

from diagnose_support import UNITTEST, cases, diagnosis_of
from redproof.diagnose import overlap
from redproof.diagnose.experiments import Experiments
from redproof.diagnose.lookahead import WATCHED, Lookahead, is_contained
from redproof.diagnose.search import boundary, looking_ahead
from redproof.loop.patience import Patience
from redproof.loop.world import World
from workspace_support import TOOLS, workspace_for

PRICES = "def net(x):\n    return x\n\n\ndef tax(x):\n    return x // {}\n\n\nNAME = {!r}\n"


@pytest.fixture
def started(monkeypatch):
    """The commands that were started ahead, on a machine with a core to spare."""
    commands, start = [], Experiments.start

    def noting(self, world, *arguments, **options):
        commands.append(world.command)
        start(self, world, *arguments, **options)

    monkeypatch.setattr(Experiments, "start", noting)
    monkeypatch.setattr(overlap, "spare_cores", lambda _: 1)
    monkeypatch.setattr(overlap, "_pays", lambda *_: True)
    return commands


def shop(repo, after_the_check="pass"):
    tests = cases("import prices", tax=f"assert prices.tax(50) == 5\n{after_the_check}", net="pass")
    repo.commit({"prices.py": PRICES.format(10, "a"), "test_prices.py": tests})
    culprit = repo.commit({"prices.py": PRICES.format(5, "b")})
    for name in "cdef":
        repo.commit({"prices.py": PRICES.format(5, name)})
    return culprit


def test_the_search_is_the_same_with_and_without_an_idle_core(repo, started):
    culprit = shop(repo)
    alone = diagnosis_of(repo, UNITTEST, jobs=1)
    assert (alone["commit"], alone["unused_runs"], started) == (culprit, 0, [])
    ahead = diagnosis_of(repo, UNITTEST)
    for field in ("status", "commit", "cause_key", "patch", "patch_breaks", "search", "runs"):
        assert ahead[field] == alone[field]
    assert started.count(UNITTEST) == 1  # the whole command, beside the proof
    assert len(started) > 3


def test_a_run_ahead_is_ended_before_it_touches_what_another_run_uses(repo, started, tmp_path):
    """Only the green side reaches the lock, so the red run that allowed overlap never showed it."""
    lock, clash = str(tmp_path / "lock"), tmp_path / "clash"
    culprit = shop(
        repo,
        f"import os, select\nif os.path.exists({lock!r}): open({str(clash)!r}, 'w')\n"
        f"open({lock!r}, 'x').close(); select.select([], [], [], 0.2); os.remove({lock!r})",
    )
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["commit"], found["patch_breaks"]) == ("proven", culprit, ())
    assert started
    assert found["unused_runs"]
    assert not clash.exists()


def test_a_loop_that_cannot_be_watched_starts_only_the_proof_ahead(repo, started, tmp_path):
    repo.commit({"switch": "on\n"})
    culprit = repo.commit({"switch": "off\n"})
    assert diagnosis_of(repo, f"date >{tmp_path}/log; grep -q on switch")["commit"] == culprit
    assert not started
    assert diagnosis_of(repo, "grep -q on switch")["commit"] == culprit
    assert len(started) == 2


@pytest.mark.parametrize(
    ("code", "contained"),
    [
        ("open('out', 'w').write(open(os.__file__).read())", True),
        ("tempfile.TemporaryFile(); open(os.devnull, 'w')", True),
        ("with tempfile.TemporaryDirectory() as d: open(d + '/a', 'w')", True),
        ("open(OUTSIDE + '/a', 'a')", False),
        ("os.mkdir(OUTSIDE + '/b')", False),
        ("open('a', 'w'); os.symlink('a', OUTSIDE + '/c')", False),
        ("os.symlink(OUTSIDE, 'link') or open('link/d', 'w')", False),
        ("import sqlite3; sqlite3.connect(OUTSIDE + '/e')", False),
        ("import socket; socket.socket().bind(('127.0.0.1', 0))", False),
        ("import multiprocessing as m; m.get_context('spawn').Process(target=int).start()", False),
        ("import subprocess; subprocess.run('true')", False),
    ],
)
def test_a_watched_run_tells_whether_it_reached_out(repo, tmp_path, code, contained):
    (outside := tmp_path / "outside").mkdir()
    repo.commit({"check.py": f"import os, tempfile\nOUTSIDE = {str(outside)!r}\n{code}\n"})
    with workspace_for(repo, "python check.py") as workspace:
        outcome = workspace.run(workspace.red, inject=WATCHED)
        assert (outcome.exit_code, is_contained(outcome)) == (0, contained), outcome.text
        if contained:
            longer = replace(workspace.red, command="python check.py && true")
            assert not is_contained(workspace.run(longer, inject=WATCHED))


def test_a_build_is_neither_confined_nor_taken_for_the_loop(repo):
    repo.commit({"make.py": "import os\nos.system('true')\n", "idle.py": ""})
    for build in ("python make.py", "python idle.py"):
        with workspace_for(repo, "true", build=build) as workspace:
            outcome = workspace.run(workspace.red, inject={"redproof_reach": "stop"})
            assert (outcome.phase, outcome.exit_code, is_contained(outcome)) == ("loop", 0, False)


@pytest.mark.parametrize(
    ("before", "line"), [("echo localhost; ", "pass"), ("", "import time; time.sleep(0)")]
)
def test_nothing_starts_ahead_of_an_unwatched_step_or_a_timed_test(repo, started, before, line):
    tests = cases("import prices", tax=f"{line}\nassert prices.tax(50) == 5", net="pass")
    repo.commit({"prices.py": PRICES.format(10, "a"), "test_prices.py": tests})
    culprit = repo.commit({"prices.py": PRICES.format(5, "a")})
    assert diagnosis_of(repo, before + UNITTEST)["commit"] == culprit
    assert not started


def test_the_temporary_folders_of_pytest_are_a_runs_own(repo):
    repo.commit({"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').write_text('a')\n"})
    with workspace_for(repo, f"{TOOLS}/python -m pytest") as workspace:
        outcome = workspace.run(workspace.red, inject=WATCHED)
        assert (outcome.exit_code, is_contained(outcome)) == (0, True)


def test_a_run_in_turn_is_not_one_that_was_started_before_its_turn():
    numbers, world = itertools.count(), World("tree", "commit", "check")
    began = threading.Event()

    def execute(*_):
        number = next(numbers)
        began.set()
        return number

    lookahead = Lookahead(execute)
    lookahead.open(1, confines=False)
    lookahead.start(world, {}, Patience(), is_guess=False, is_free=False)
    began.wait()
    with lookahead.in_turn():
        assert lookahead.run(world, {}, Patience()) == 1
    assert [lookahead.run(world, {}, Patience()) for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(("idle", "cores"), [(0.2, 0), (0.6, 0), (0.9, 1), (1.8, 2), (30, 2)])
def test_only_cores_that_stood_idle_are_used(idle, cores):
    assert overlap.spare_cores(idle) == cores


@pytest.mark.parametrize("first_past", range(1, 10))
def test_a_search_tells_its_next_question_beforehand(first_past):
    asked, foretold = [], []

    def is_past(at, after):
        asked.append(at)
        foretold.append(after(at >= first_past))
        return at >= first_past

    found = looking_ahead(lambda probe: boundary([1] * 9, probe), is_past)
    assert found == (first_past - 1, first_past)
    assert foretold == [*asked[1:], None]
