"""What a runner's token and the state branch may and may not do."""

import json

import pytest
from msgspec.structs import replace

from forge_support import TOKEN
from redproof import api
from redproof.chain.breaker import reserve
from redproof.git.command import Git
from redproof.memory.state_branch import sync
from redproof.model.incident import Incident, by_person
from redproof.model.moment import timestamp, utc_now
from redproof.sweep import levels
from sweep_support import STATE_BRANCH, Swept, classes, failing

PATCH = (
    "--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n def _total():\n-    return 1\n+    return 2\n"
)


def test_no_loop_of_the_sweepers_sees_the_token(tmp_path, monkeypatch):
    variables = {
        "GITEA_TOKEN": TOKEN,
        "CLONE_URL": f"http://ci:{TOKEN}@127.0.0.1/shop",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": "Authorization: Basic encoded",
        "SHOP_MODE": "wanted",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    shop, seen = Swept(tmp_path / "shop"), tmp_path / "seen"
    command = f"env >> {seen}; echo 'Error: the ledger does not balance'; exit 1"
    shop.commit({"redproof.toml": f"[sweep]\ncommand = {json.dumps(command)}\n"})
    assert shop.sweep().failures[0].diagnosis
    text = seen.read_text()
    assert "SHOP_MODE=wanted" in text and TOKEN not in text and "GIT_CONFIG_VALUE" not in text


@pytest.mark.parametrize("address", ["url", "pushurl"])
def test_without_the_state_branch_it_reports_and_does_nothing_else(clone, hub, tmp_path, address):
    ran = tmp_path / "ran"
    commit = clone.commit({"redproof.toml": f'{STATE_BRANCH}command = "touch {ran}"\n'})
    origin = clone.with_origin()
    levels.promote(Git(clone.root), by="Ada")
    hub.add_run(commit, {"test": failing()})
    clone.git("config", f"remote.origin.{address}", str(tmp_path / "nowhere.git"))
    found = clone.sweep()
    assert (found.stop, found.level, classes(found)) == ("error", "L1", [("real", "test")])
    assert "only reports" in clone.report and len(clone.run_log) == 1 and not ran.exists()
    clone.git("config", f"remote.origin.{address}", str(origin))
    assert clone.sweep().level == "L2" and ran.exists()


def test_the_gate_reads_the_state_branch_and_stops_without_it(tmp_path):
    first = Swept(tmp_path / "first")
    first.commit({"redproof.toml": STATE_BRANCH, "cart.py": "def _total():\n    return 1\n"})
    origin = first.with_origin()
    fixed = {"verified": True, "reviewer_verdict": "PASS", "fixed_by": by_person("Ada")}
    known = Incident(id="known", ts=timestamp(utc_now()), cause="One off", cause_proven=True)
    first.memory.append(replace(known, outcome="fixed", immunisation="A test.", **fixed))
    sync(first.memory)
    other = Swept(tmp_path / "other", origin=origin)

    def decision(clone):
        return api.classify("One off", PATCH, proven=True, cwd=clone.root).decision

    assert decision(other) == "proceed"
    origin.rename(away := tmp_path / "away.git")
    assert decision(first) == "stop"
    away.rename(origin)
    assert all(reserve(first.memory, name) for name in "abc")
    sync(first.memory)
    as_mcp_does = {"REDPROOF_CHAIN": "1"}
    assert other.redproof("classify", "--cause", "One off", env=as_mcp_does).code == 3
    assert other.git("status", "--porcelain") == ""
    (halted,) = api.heal("false", cwd=other.root)
    assert halted.incident.outcome == "breaker-tripped"
