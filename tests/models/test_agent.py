"""Coding agents, played by shell scripts."""

import json
import os

import psutil
import pytest

from redproof.config import RepairSettings, Settings
from redproof.memory.tokens import tokens_used
from redproof.model.moment import utc_now
from redproof.repair.proposers import agent
from workspace_support import contents

FIX = "printf 'def total(a, b):\\n    return a * b\\n' > shop.py"
CLAUDE = {
    "type": "result",
    "subtype": "success",
    "is_error": False,
    "result": "Multiplied.",
    "usage": {"input_tokens": 1, "output_tokens": 1},
    "modelUsage": {
        "large": {"inputTokens": 700, "outputTokens": 200, "cacheReadInputTokens": 9000},
        "small": {"inputTokens": 60, "outputTokens": 40},
    },
}
CODEX = [
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Multiplied."}},
    {
        "type": "turn.completed",
        "usage": {"input_tokens": 9800, "cached_input_tokens": 9000, "output_tokens": 200},
    },
]


def prints(*events):
    return "".join(f"; echo '{json.dumps(event)}'" for event in events)


def propose(memory, task, **options):
    return agent.from_settings(Settings(repair=RepairSettings(**options)), memory).propose(task)


def test_what_it_leaves_is_the_diff_and_the_users_files_stay(memory, task, repo):
    assert agent.from_settings(Settings(), memory) is None
    before = contents(repo.root)
    script = f"{FIX}; git -c user.name=a -c user.email=b commit -qam fix; echo 1 > new.py"
    diff = propose(memory, task, command=("sh", "-c", script)).diff
    assert "+    return a * b" in diff and "b/new.py" in diff
    assert all(contents(repo.root)[path] == data for path, data in before.items())
    assert tokens_used(memory, utc_now()) == agent.RESERVED_TOKENS


def test_it_gets_the_briefing_and_no_secret(memory, task, monkeypatch):
    for name in ("GITHUB_TOKEN", "ALIAS"):
        monkeypatch.setenv(name, "forge-value")
    monkeypatch.setenv("DATABASE_URL", "database-value")
    monkeypatch.setenv("AGENT_KEY", "agent-value")
    wanted = ("AGENT_*", "GITHUB_TOKEN", "ALIAS")
    seen = propose(memory, task, command="cat > seen; env >> seen", env=wanted).diff
    assert all(text in seen for text in ("became `a + b`", "REDPROOF_CHAIN=1", "agent-value"))
    assert not any(text in seen for text in ("forge-value", "database-value", "ghp_"))


@pytest.mark.parametrize(
    ("name", "key", "events"),
    [("claude", "ANTHROPIC_API_KEY", [CLAUDE]), ("codex", "CODEX_API_KEY", CODEX)],
)
def test_a_ready_agent_gets_its_key_and_is_charged_what_it_used(
    memory, task, tmp_path, monkeypatch, name, key, events
):
    (tmp_path / name).write_text(f'#!/bin/sh\ntest "${key}" && {FIX}{prints(*events)}\n')
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv(key, "key-for-this-test")
    assert propose(memory, task, agent=name).approach == "a coding agent: Multiplied."
    assert tokens_used(memory, utc_now()) == 1000


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"command": "true"}, "changed nothing"),
        ({"command": f"{FIX}; echo broke; exit 3"}, "broke"),
        ({"command": "no-such-agent"}, "not found"),
        ({"command": FIX + prints(CLAUDE | {"is_error": True, "modelUsage": 7})}, "failed"),
        (
            {"command": FIX + prints({"type": "turn.failed", "error": {"message": "quota"}})},
            "quota",
        ),
        ({"command": FIX, "daily_tokens": 10}, "tokens left"),
    ],
)
def test_a_failure_is_declined(memory, task, options, reason):
    assert reason in propose(memory, task, **options).reason


def test_a_hang_is_stopped_with_its_children(memory, task, tmp_path):
    script = f"{FIX}; sleep 300 & echo $! > {tmp_path}/pid; wait"
    assert "did not finish" in propose(memory, task, command=script, timeout_seconds=1).reason
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
