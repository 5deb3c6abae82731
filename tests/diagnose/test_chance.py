import pytest

from diagnose_support import diagnosis_of
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import rate_of
from support import needs

CHECK = "python check.py"


def diagnose(repo, command=CHECK, **options):
    return diagnosis_of(repo, command, tries=40, **options)


@pytest.fixture
def luck(tmp_path):
    """A module whose `unlucky()` is true in a fixed, irregular three runs of four."""
    return f"""
        import hashlib

        def unlucky():
            with open({str(tmp_path / "runs")!r}, "ab") as runs:
                runs.write(b".")
                return hashlib.sha256(b"%d" % runs.tell()).digest()[0] < 192
    """


def test_a_seed_that_switches_it_is_a_proven_cause(repo, luck):
    pick = "import random\n\ndef pick():\n    return random.Random().choice('ab')\n"
    # Unseeded runs go by the counter, so that this test itself leaves nothing to chance.
    check = """
        import os, luck, pick
        assert pick.pick() == "a" if "REDPROOF_SEED" in os.environ else not luck.unlucky(), "no"
    """
    repo.commit({"pick.py": pick, "luck.py": luck, "check.py": check})
    found = diagnose(repo)
    assert (found["status"], found["family"], found["commit"]) == ("proven", "chance", None)
    assert [(e["path"], e["start"]) for e in found["evidence"]] == [("pick.py", 4)]
    assert found["cause_key"].startswith("k1:chance:")
    assert {step["runs"] for step in found["toggle"]} == {1}


@needs("node")
def test_a_draw_in_node_that_is_so_seldom_lucky_that_it_looks_steady(repo):
    check = """
        const n = Math.random();
        require("assert").ok(process.env.REDPROOF_SEED && n < 0.5, "too big");
    """
    repo.commit({"check.js": check})
    found = diagnose(repo, "node check.js", jobs=2)
    assert (found["status"], found["family"]) == ("proven", "chance")
    assert found["evidence"][0]["quote"] == "const n = Math.random();"


def test_a_flake_that_no_seed_steadies_stays_unproven_and_blames_no_commit(repo, luck):
    check = "import random\nfrom luck import unlucky\nrandom.random()\nassert not unlucky()\n"
    repo.commit({"luck.py": luck, "check.py": check})
    repo.commit({"notes.py": "innocent = True\n"})
    found = diagnose(repo)
    assert (found["status"], found["family"], found["commit"]) == ("unproven", "chance", None)
    assert found["rate"]["low"] < 0.75 < found["rate"]["high"]


def test_a_commit_that_made_it_flaky_is_found_before_any_seed(repo, luck):
    total = "import random\nfrom luck import unlucky\n\ndef total():\n    random.random()\n"
    check = "from lib import total\nassert total() == 3\n"
    repo.commit({"luck.py": luck, "lib.py": total + "    return 3\n", "check.py": check})
    culprit = repo.commit({"lib.py": total + "    return 3 + unlucky()\n"})
    repo.commit({"notes.py": "innocent = True\n"})
    found = diagnose(repo)
    assert (found["status"], found["family"], found["commit"]) == ("proven", "code", culprit)


def test_a_race_is_reported_with_what_raises_its_rate(repo, luck):
    check = """
        import sys
        import threading
        from luck import unlucky
        seldom = unlucky() and unlucky() and unlucky()
        assert not (seldom or sys.getswitchinterval() < 0.001), "lost update"
    """
    repo.commit({"luck.py": luck, "check.py": check})
    found = diagnose(repo)
    assert (found["status"], found["family"]) == ("unproven", "chance")
    assert "setswitchinterval(1e-6)`, it is red in 12 of 12 runs" in found["would_prove"]


@needs("taskset")
def test_a_time_limit_is_reported_with_a_busier_loop_to_paste(repo, tmp_path):
    check = f"""
        sleep 0
        printf . >> {tmp_path / "runs"}
        test $(($(wc -c < {tmp_path / "runs"}) % 3)) != 1 && ! grep -q "kill -0" /proc/$PPID/cmdline
    """
    repo.commit({"check.sh": check})
    found = diagnose(repo, "sh check.sh || exit 1")
    assert found["status"] == "unproven"
    assert "On a busy core (`taskset -c " in found["would_prove"]


@pytest.mark.parametrize(
    ("rate", "answers", "is_red"),
    [
        (None, "r", True),
        (None, "g", False),
        (rate_of(20, 20), "rrgrrr", True),
        (rate_of(20, 20), "rggrgg", False),
    ],
)
def test_a_rare_flake_does_not_pass_for_a_failure_that_is_nearly_steady(rate, answers, is_red):
    script = iter(answers)

    class Scripted(Inquiry):
        def rerun(self, world, what):
            return next(script)

        def verdict(self, trial):
            return "red" if trial == "r" else "green"

    assert Scripted(None, None, None, None, rate=rate).is_as_red_again(None, "") is is_red
    assert not list(script)
