import subprocess

import pytest

from diagnose_support import diagnosis_of
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import rate_of
from support import needs

CHECK = "python check.py"


def diagnose(repo, command=CHECK, **options):
    return diagnosis_of(repo, command, tries=40, **options)


def fails_when_pasted(repo, advice):
    line = advice.partition("To see it fail: `")[2].partition("`")[0]
    done = subprocess.run(line, shell=True, cwd=repo.root, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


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
    results = {each["family"]: each["result"] for each in found["hypotheses"]}
    assert results["environment"] == "untested"  # which costs dozens of runs for each change
    assert {step["runs"] for step in found["toggle"]} == {1}
    assert all("AssertionError: no" in fails_when_pasted(repo, found["notes"][0]) for _ in range(4))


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
    assert "too big" in fails_when_pasted(repo, found["notes"][0])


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


def counted(tmp_path, condition):
    """After one pass it fails where `condition` holds of `n`, an irregular number below 10."""
    return f"""
        echo >> {tmp_path / "runs"}; run=$(wc -l < {tmp_path / "runs"}); read level < level.txt
        n=$(($(echo $run | cksum | cut -d' ' -f1) % 10))
        if [ $run != 1 ] && {condition}; then echo "error: the total is wrong"; exit 1; fi
    """


def test_the_commit_that_made_a_flake_much_worse_is_proven_by_its_rate(repo, tmp_path):
    good = repo.commit({"check.sh": counted(tmp_path, "[ $n -lt $level ]"), "level.txt": "3\n"})
    repo.commit({"a.txt": "a\n"})
    culprit = repo.commit({"level.txt": "9\n", "b.txt": "b\n"})
    repo.commit({"c.txt": "c\n"})
    found = diagnose(repo, "sh check.sh", good=good)
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert "b.txt" not in found["patch"]
    off, on = found["toggle"]
    assert off["runs"] == on["runs"] and 0 < off["red_runs"] < on["red_runs"]
    assert f"red in {off['red_runs']} of {off['runs']} with the patch" in found["notes"][0]
    assert (found["last_green"], found["patch_breaks"]) == (None, ())
    assert not [line for line in found["rejected"] if "Chance" in line]


def test_a_load_that_ends_during_the_search_points_at_no_commit(repo, tmp_path):
    check = counted(tmp_path, "[ $n -lt $((run < 25 ? 9 : 3)) ]")
    good = repo.commit({"check.sh": check, "level.txt": "0\n"})
    innocent = [repo.commit({"level.txt": f"{number}\n"}) for number in (1, 2)]
    found = diagnose(repo, "sh check.sh", good=good)
    assert (found["status"], found["family"], found["commit"]) == ("unproven", "chance", None)
    said = " ".join([found["cause"], *found["narrowed"], found["would_prove"]])
    assert not [commit for commit in innocent if commit[:10] in said]


def test_green_says_what_rate_its_runs_rule_out(repo):
    repo.commit({"check.sh": "true\n"})
    found = diagnosis_of(repo, "sh check.sh", tries=10)
    runs, high = found["runs"], 1 - 0.025 ** (1 / found["runs"])
    assert (found["status"], found["rate"]["runs"]) == ("green", runs)
    assert (
        f"{runs} runs, which rules out a flake that fails {high:.0%} of the time"
        in found["notes"][0]
    )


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
    assert "setswitchinterval(1e-6)`, it is red in 12 of 12 runs" in found["narrowed"][-1]
    assert all("lost update" in fails_when_pasted(repo, found["would_prove"]) for _ in range(3))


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
    assert "To see it fail: `taskset -c " in found["would_prove"]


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
