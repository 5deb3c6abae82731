import json

import pytest

from diagnose_support import UNITTEST, cases, diagnosis_of
from redproof.chain import probe as probing
from redproof.errors import BadInput, Denied
from redproof.git.command import Git
from redproof.model.request import Request, Unwatched

CHECK = "python check.py"
GOOD = "def total():\n    return 3\n\n\n\n\n\n\n\ndef name():\n    return 'shop'\n"
BAD = GOOD.replace("return 3", "return 4")


@pytest.fixture
def broken(repo):
    repo.commit({"lib.py": GOOD, "check.py": "from lib import total\nassert total() == 3\n"})
    repo.commit({"lib.py": BAD})
    return repo


def diff(repo, files):
    repo.write(files)
    text = repo.git("diff") + "\n"
    repo.git("checkout", ".")
    return text


def probe(repo, *options, command=CHECK, stdin=""):
    return repo.redproof("probe", "--json", *options, "--", command, stdin=stdin)


def probe_here(repo, command=CHECK, **given):
    return probing.probe(Git(repo.root), repo.root, Request(command=command), Unwatched(), **given)


def records(repo):
    lines = (repo.root / ".harness/incidents.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_a_patch_is_reduced_and_gets_the_key_that_diagnosis_gives(broken):
    patch = diff(broken, {"lib.py": GOOD.replace("shop", "store")})
    done = probe(broken, "--diff", "-", "--env", "UNNEEDED=1", stdin=patch)
    assert (done.code, done.json["result"], done.json["family"]) == (0, "proven", "code")
    assert "store" not in done.json["patch"]
    assert done.json["cause_key"] == diagnosis_of(broken, CHECK)["cause_key"]
    [record] = records(broken)
    assert record["id"] == done.json["id"]
    assert (record["outcome"], record["stop_reason"]) == ("stopped-at-gate", "probe-proven")
    assert record["cause_proven"] and not record["verified"]
    assert "return 3" in (broken.root / record["report"]).read_text()
    assert (broken.root / "lib.py").read_text() == BAD


def test_a_wrong_guess_is_recorded_as_rejected(broken):
    done = probe(broken, "--env", "TZ=UTC", "--claim", "It assumes UTC.")
    assert (done.code, done.json["result"]) == (1, "rejected")
    [record] = records(broken)
    assert record["rejected"] == ["It assumes UTC: it fails the same way with `TZ=UTC`"]
    assert not record["cause_proven"]


def test_a_variable_is_proven_and_its_secret_value_is_not_kept(repo):
    repo.commit({"check.py": "import os\nos.environ['SHOP_KEY']\n"})
    done = probe(repo, "--env", "SHOP_KEY=hun" + "ter", "--unset", "OTHER")
    assert (done.json["result"], done.json["family"]) == ("proven", "environment")
    assert "OTHER" not in done.json["cause"]
    kept = [path.read_text() for path in (repo.root / ".harness").rglob("*") if path.is_file()]
    assert "hunter" not in "".join([done.out, done.err, *kept])


@pytest.mark.parametrize(
    "files",
    [
        {"test_lib.py": cases(total="pass")},
        {"test_lib.py": None},
        {"lib.py": "import unittest\n\ndef total():\n    raise unittest.SkipTest\n"},
    ],
    ids=["edited", "deleted", "skipped"],
)
def test_getting_rid_of_the_test_proves_nothing(broken, files):
    test = cases("from lib import total", total="assert total() == 3")
    broken.commit({"test_lib.py": test})
    assert probe_here(broken, UNITTEST, patch=diff(broken, files)).result == "unproven"


def test_a_command_that_passes_proves_nothing(broken):
    done = probe(broken, "--env", "A=1", "--tries", "1", command="true")
    assert (done.code, done.json["result"], done.json["status"]) == (1, "unproven", "green")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, "no hypothesis"),
        ({"env": ["TZ"]}, "NAME=VALUE"),
        ({"env": ["A=1"], "unset": ["A"]}, "twice"),
        ({"patch": "--- a/lib.py\n+++ b/lib.py\n@@ -1 +1 @@\n-no\n+other\n"}, "does not apply"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_recorded(broken, given, said):
    with pytest.raises(BadInput, match=said):
        probe_here(broken, **given)
    assert not (broken.root / ".harness").exists()


def test_a_variable_cannot_aim_the_loop_at_a_fenced_database(broken):
    broken.commit({"redproof.toml": '[fence]\ndatabases = ["orders"]\n'})
    with pytest.raises(Denied, match="fenced database orders"):
        probe_here(broken, env=["DATABASE=orders"])
