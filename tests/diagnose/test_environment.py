import json
import os
from datetime import date, timedelta
from unittest import mock

import pytest

from diagnose_support import UNITTEST, cases, diagnosis_of
from redproof.diagnose.causes.environment.hooks import find_libfaketime
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.loop.world import World
from support import needs

CHECK = "python check.py"
EXPIRY = date.today() - timedelta(20)


@pytest.fixture(autouse=True)
def usual_world(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)


def diagnose(repo, command=CHECK, jobs=None, **env):
    with mock.patch.dict(os.environ, env):
        return diagnosis_of(repo, command, jobs=jobs)


def proven(found):
    assert (found["status"], found["family"], found["commit"]) == ("proven", "environment", None)
    return found["cause"], [(e["path"], e["start"]) for e in found["evidence"]]


def verdict(found):
    return next(h for h in found["hypotheses"] if h["family"] == "environment")


def test_two_variables_that_break_it_only_if_either_is_set_and_a_secret_stays_hidden(repo):
    check = """
        import os
        os.environ["SHOP_NEEDED"]
        colour = os.getenv("COLOUR")
        fast = os.getenv("FAST")
        assert not os.getenv("SHOP_KEY") and not fast, "wrong mode"
    """
    repo.commit({"check.py": check})
    found = diagnose(repo, jobs=3, SHOP_KEY="hun" + "ter", FAST="1", COLOUR="red", SHOP_NEEDED="1")
    cause, places = proven(found)
    assert "fails with `FAST=1` and with `SHOP_KEY` set" in cause
    assert "COLOUR" not in cause
    assert places == [("check.py", 4), ("check.py", 5)]
    assert "hunter" not in json.dumps(found)


def test_a_zone_has_one_key_whether_the_command_or_the_shell_sets_it(repo):
    check = "from datetime import datetime\nassert datetime.fromtimestamp(0).hour == 0\n"
    repo.commit({"check.py": check})
    found = diagnose(repo, f"TZ=JST-9 {CHECK}")
    cause, places = proven(found)
    assert "time zone" in cause
    assert places == [("check.py", 2)]
    assert diagnose(repo, TZ="EST5")["cause_key"] == found["cause_key"]


def test_a_test_written_for_its_authors_zone(repo, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-01-01T12:00:00+05:30")
    check = "from datetime import datetime\nassert datetime.fromtimestamp(0).minute == 30\n"
    repo.commit({"check.py": check})
    assert "passes with `TZ=UTC-05:30`" in proven(diagnose(repo))[0]


@needs("node")
def test_the_locale(repo):
    repo.commit({"check.js": "require('assert').equal((1.5).toLocaleString(), '1.5');\n"})
    cause, _ = proven(diagnose(repo, "node check.js", LC_ALL="de_DE.UTF-8"))
    assert "the locale (in check.js): it fails with `LC_ALL=de_DE.UTF-8`" in cause


def test_a_date_is_bisected_to_the_first_bad_day(repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{EXPIRY - timedelta(90)}T12:00:00")
    check = f"""
        import time
        from datetime import date, datetime
        today = datetime.now().date()
        assert today == date.today() and time.strftime("%F") == str(today)
        assert type(datetime.now()) is datetime
        last_day = "{EXPIRY - timedelta(1)}"
        assert str(today) <= last_day, "expired"
    """
    repo.commit({"check.py": check})
    cause, places = proven(diagnose(repo, jobs=2))
    assert f"fails from {EXPIRY}, and passes on {EXPIRY - timedelta(1)}" in cause
    assert places[0] == ("check.py", 3)


@needs("node")
def test_a_date_in_node_and_in_a_context_of_its_own_as_jest_makes(repo):
    check = f"""
        const vm = require("vm");
        const inner = vm.runInContext("Date.now()", vm.createContext());
        const latest = Math.max(new Date(), inner);
        require("assert").ok(latest < Date.parse("{EXPIRY}"), "expired");
    """
    repo.commit({"check.js": check})
    assert f"fails from {EXPIRY}," in proven(diagnose(repo, "node check.js"))[0]


@pytest.mark.skipif(not find_libfaketime(), reason="not installed: libfaketime")
def test_a_date_in_any_other_language(repo):
    repo.commit({"check.sh": f"# {EXPIRY}\ntest $(date +%Y%m%d) -lt {EXPIRY:%Y%m%d}\n"})
    assert f"fails from {EXPIRY}," in proven(diagnose(repo, "sh check.sh"))[0]


def test_a_hash_seed_is_toggled_as_a_steady_pair(repo, tmp_path):
    # Where no seed is set, the number of the run stands in for a random one.
    repo.commit({"check.py": "assert list({'a', 'b'}) == ['a', 'b'], 'wrong order'\n"})
    runs, python = tmp_path / "runs", tmp_path / "python"
    python.write_text(
        f"#!/bin/sh\nprintf . >> {runs}\n"
        f'PYTHONHASHSEED=${{PYTHONHASHSEED:-$(($(wc -c < {runs})))}} exec python "$@"\n'
    )
    python.chmod(0o755)
    found = diagnosis_of(repo, f"{python} check.py", tries=40)
    assert "PYTHONHASHSEED" in proven(found)[0]
    assert found["loop"].startswith("PYTHONHASHSEED=")
    assert {step["runs"] for step in found["toggle"]} == {1}


def test_a_variable_whose_removal_only_skips_the_check_is_not_blamed(repo):
    head = 'import os\nSLOW, DEEP = os.getenv("SLOW"), os.getenv("DEEP")'
    test = "if not SLOW:\n    self.skipTest('')\nenabled = DEEP\nif enabled:\n    assert 1 + 1 == 3"
    repo.commit({"test_sum.py": cases(head, sum=test)})
    found = diagnose(repo, f"DEEP=1 {UNITTEST}", SLOW="1")
    assert found["status"] == "unproven"


def test_a_missing_variable_is_reported_and_not_proven(repo):
    repo.commit({"check.py": "import os\nos.environ['SHOP_URL']\n"})
    found = diagnose(repo)
    assert (found["status"], found["family"]) == ("unproven", "environment")
    assert "--env SHOP_URL=" in found["would_prove"]


def test_a_plain_bug_rules_the_environment_out(repo):
    repo.commit({"check.py": "import os\nos.getenv('MODE')\nassert 1 + 1 == 3\n"})
    found = diagnose(repo, MODE="fast")
    assert verdict(found)["result"] == "rejected"
    assert "`MODE` unset" in verdict(found)["reason"]


@pytest.mark.parametrize(
    ("line", "without"),
    [
        ("A=1 B='x y' run A=2", "B='x y' run A=2"),
        ("env B=2 A=1 run", "env B=2 run"),
        ("export A=1; run", "true ; run"),
        ("export B=2 A=1 && run", "export B=2 && run"),
        ("B=2; A=1; run", "B=2; true ; run"),
    ],
)
def test_a_variable_is_taken_out_of_a_shell_line(line, without):
    assert changed(World("", "", line), Setting("A", None)).command == without
