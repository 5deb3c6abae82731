import json

import pytest

from redproof.chain.classify import classify
from redproof.git.command import Git
from redproof.memory.store import Memory

CAUSE = "total() in price.py adds the tax twice"
DIFF = (
    "--- a/price.py\n+++ b/price.py\n@@ -1,2 +1,2 @@\n def total():\n-    return 1\n+    return 2\n"
)
INCIDENTS = ".harness/incidents.jsonl"


def line(name, ts="2020-01-01T00:00:00Z"):
    fixed = {"verified": True, "reviewer_verdict": "PASS", "outcome": "fixed"}
    return json.dumps({"id": name, "ts": ts, "cause": CAUSE, **fixed}) + "\n"


@pytest.fixture
def known(repo):
    repo.commit({"price.py": "def total():\n    return 1\n", INCIDENTS: line("INC-1")})
    return repo


def run(repo, *options, diff=DIFF):
    return repo.redproof("classify", "--cause", CAUSE, "--diff", "-", *options, stdin=diff)


def ask(repo):
    git = Git(repo.root)
    return classify(git, Memory.open(git), cause=CAUSE, proven=True, patch=DIFF)


def test_proceeds_and_writes_nothing(known):
    result = run(known, "--json", diff=DIFF.replace("\n", "\r\n").encode("utf-16"))
    assert result.code == 0
    assert (result.json["decision"], result.json["matched"]) == ("proceed", "INC-1")
    assert known.git("status", "--porcelain", "--ignored") == ""


def test_a_stop_gives_every_reason_with_names(known):
    known.write({"shop.py": "from price import total\ntotal()\n"})
    result = run(known, "--unproven", "--reasoning", "just one line")
    assert result.code == 1
    for words in ("STOP", "not proven", "shop.py:2", "price.py (total)", '"just"', "INC-1"):
        assert words in result.out


def test_the_breaker_halts(known):
    known.write({INCIDENTS: "".join(line(f"INC-{n}", "2999-01-01T00:00:00Z") for n in range(3))})
    result = run(known, "--json")
    assert (result.code, result.json["decision"]) == (3, "halt")
    known.git("stash")
    assert ask(known).decision == "halt"


def test_a_missing_diff_is_bad_input(known):
    result = known.redproof("classify", "--cause", CAUSE, "--diff", "nowhere.diff")
    assert (result.code, result.out) == (2, "")
    assert "nowhere.diff cannot be read" in result.err


def test_an_unreadable_line_stops_and_is_named(known):
    known.write({INCIDENTS: line("INC-1") + '{"id": "INC-2", "outc\n'})
    decision = ask(known)
    assert decision.decision == "stop"
    assert "line 2 of" in decision.reason


def test_an_error_inside_the_gate_is_a_stop(known):
    known.commit({"redproof.toml": "[fence\n"})
    decision = ask(known)
    assert (decision.decision, decision.stop_reason) == ("stop", "error")


def test_uncommitted_settings_cannot_lower_the_radius(known):
    known.commit({"shop.py": "from price import total\ntotal()\n"})
    known.write({"redproof.toml": '[gate.modules]\nall = ["*.py"]\n'})
    assert ask(known).decision == "stop"
    known.commit()
    assert ask(known).decision == "proceed"
