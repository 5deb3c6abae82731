import json
import os
import time
from datetime import date, timedelta
from unittest import mock

import pytest

from diagnose_support import UNITTEST, cases, diagnosis_of
from redproof.diagnose import time_limits
from redproof.diagnose.causes.environment.hooks import find_libfaketime
from redproof.diagnose.causes.environment.machine import usable_cores
from redproof.diagnose.causes.environment.signs import sign_in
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


def test_a_plain_bug_rules_out_only_what_was_varied_and_costs_no_hash_seed(repo):
    repo.commit({"check.py": "import os\nos.getenv('MODE')\nassert len({1, 2}) == 3\n"})
    found = diagnose(repo, MODE="fast")
    assert (verdict(found)["result"], found["family"]) == ("untested", None)
    (said,) = [line for line in found["rejected"] if "`MODE` unset" in line]
    assert " on 20" not in said  # nothing read the clock that was set
    assert not [step for step in found["search"] if "seed" in step["what"]]


def test_a_variable_that_a_broken_commit_needs_is_named(repo):
    code = "import os\nrate = %d if os.getenv('REGION') == 'eu' else 20\nos.getenv('COLOUR')\n"
    repo.commit({"tax.py": code % 20, "check.py": "import tax\nassert tax.rate == 20\n"})
    culprit = repo.commit({"tax.py": code % 21})
    found = diagnose(repo, REGION="eu", COLOUR="red")
    assert (found["commit"], found["loop"]) == (culprit, f"REGION=eu {CHECK}")
    assert verdict(found)["result"] == "inconclusive"
    assert "COLOUR" not in json.dumps([found["notes"], found["hypotheses"]])


def test_a_day_of_the_week_is_not_said_to_last(repo):
    today = date.today()
    check = f"import datetime\nassert datetime.date.today().weekday() != {today.weekday()}\n"
    repo.commit({"check.py": check})
    said = f"fails on {today} and {today - timedelta(weeks=7)} (both {today:%A}s), and passes on"
    assert said in proven(diagnose(repo))[0]


def test_the_time_of_day(repo):
    hours = [(time.gmtime().tm_hour + later) % 24 for later in (0, 1)]
    repo.commit({"check.py": f"import time\nassert time.gmtime().tm_hour not in {hours}\n"})
    assert "depends on the time of day (in check.py)" in proven(diagnose(repo))[0]


def test_a_runner_that_waits_for_edits_outside_ci_is_red_once_it_has_failed(repo, monkeypatch):
    monkeypatch.setattr(time_limits, "MIN_GRACE_SECONDS", 0.5)
    watching = f'{UNITTEST}; code=$?; test -n "$CI" || sleep 999; exit $code'
    repo.commit({"test_a.py": cases(it="assert 1 == 2"), "watch.sh": watching})
    found = diagnose(repo, "sh watch.sh", CI="true")
    assert "`CI` unset" in "".join(found["rejected"])


def test_the_umask(repo):
    repo.commit({"check.sh": "touch made\nls -l made | grep -q '^-rw-rw-r--'\n"})
    assert "passes with umask 002" in proven(diagnose(repo, "sh check.sh"))[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read any file")
def test_a_test_that_fails_for_root(repo):
    repo.commit({"check.sh": "touch made\nchmod 0 made\n! cat made\n"})
    found = diagnose(repo, "sh check.sh")
    assert (found["family"], "as root" in found["cause"]) == ("environment", True)


def test_the_number_of_cores(repo):
    cores = 4 if len(usable_cores()) == 16 else 16
    repo.commit({"check.py": f"import os\nassert os.cpu_count() == {cores}\n"})
    assert f"passes with {cores} cores" in proven(diagnose(repo))[0]


def test_one_of_the_users_git_settings_or_the_lack_of_one(repo, tmp_path):
    settings = tmp_path / "gitconfig"
    settings.write_text("[alias]\nco = checkout\n[init]\ndefaultBranch = trunk\n")
    repo.commit({"check.sh": "git init -q new\ngit -C new symbolic-ref HEAD | grep -q master\n"})
    cause, _ = proven(diagnose(repo, "sh check.sh", GIT_CONFIG_GLOBAL=str(settings)))
    assert "fails with `init.defaultbranch` set in your own git settings, and passes" in cause
    repo.write({"check.sh": "git init -q new\ngit -C new symbolic-ref HEAD | grep -q main\n"})
    repo.git("commit", "--quiet", "--amend", "--all", "--no-edit")
    assert "passes with `init.defaultbranch=main`" in proven(diagnose(repo, "sh check.sh"))[0]


def test_a_stray_tag_is_named_and_stays_in_the_users_repository(repo):
    repo.commit({"check.sh": "git describe --tags | grep -q ^v\n"})
    repo.git("tag", "v1")
    repo.commit()
    repo.git("tag", "nightly")
    assert "fails with the tag `nightly`, and" in proven(diagnose(repo, "sh check.sh"))[0]
    assert repo.git("tag").split() == ["nightly", "v1"]


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("ConnectionRefusedError: [Errno 111] Connection refused", "cannot be reached"),
        ("listen EADDRINUSE: address already in use :::3000", "port is taken"),
        ("certificate verify failed: certificate has expired", "certificate"),
        ("assert is_expired(token) == expired_at", None),
        ("assert 1 == 2", None),
    ],
)
def test_an_error_may_point_outside_the_checkout(error, said):
    sign = sign_in(error)
    assert said in sign.says if said else sign is None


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
