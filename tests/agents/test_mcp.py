import json
import os
import sys

import psutil
import pytest
from typer.testing import CliRunner

from redproof.cli.app import build_app
from redproof.errors import BadInput

anyio = pytest.importorskip("anyio")
mcp = pytest.importorskip("mcp")

TOKEN = "ghp_" + "a1B2" * 9
CHECK = 'echo noise; . ./limit.sh; [ "$LIMIT" = 1 ] || { echo "error: bad limit"; exit 1; }\n'
KNOWN = {"cause": "x", "outcome": "fixed", "verified": True, "reviewer_verdict": "PASS"}


def talk(repo, conversation):
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "redproof", "mcp", str(repo.root)],
        env=dict(os.environ),
        cwd=repo.root.parent,
    )
    stray = []

    async def on_message(message):
        if isinstance(message, Exception):  # a line on stdout that is not the protocol's
            stray.append(message)

    async def main():
        with anyio.fail_after(300):
            async with mcp.Client(server, message_handler=on_message) as client:
                await conversation(client)

    anyio.run(main)
    assert not stray


async def answer(client, tool, progress=None, **arguments):
    result = await client.call_tool(tool, arguments, progress_callback=progress)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    assert TOKEN not in result.content[0].text
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def test_an_agent_goes_from_a_log_to_a_record(repo):
    repo.commit({"check.sh": CHECK, "limit.sh": "LIMIT=1\n"})
    broken = repo.commit({"limit.sh": "LIMIT=2\n"})
    steps = []

    async def progress(done, total, message):
        steps.append((done, message))

    async def conversation(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {
            "triage",
            "diagnose",
            "replay",
            "probe",
            "classify",
            "status",
            "memory_search",
            "memory_add",
            "quarantine_list",
        }
        log = f"FAILED tests/test_a.py::test_b - KeyError: {TOKEN}\n"
        assert (await answer(client, "triage", text=log))["tests"] == ["tests/test_a.py::test_b"]

        assert "does not take: env" in await refusal(client, "diagnose", command="true", env={})
        found = await answer(client, "diagnose", progress, command="sh check.sh")
        assert (found["status"], found["commit"]) == ("proven", broken)
        assert [done for done, _ in steps] == list(range(1, len(steps) + 1))
        assert len(steps) > 2

        patch = found["patch"].rstrip("\n")
        probed = await answer(client, "probe", command="sh check.sh", patch=patch, claim="--limit")
        assert probed["result"] == "proven"
        gate = await answer(client, "classify", cause=found["cause"], diff=patch)
        assert (gate["decision"], gate["classification"]) == ("stop", "novel")

        record = {"symptom": f"bad limit {TOKEN}", "outcome": "gave-up"}
        assert await answer(client, "quarantine_list") == {"entries": [], "notices": []}
        added = await answer(client, "memory_add", record=record)
        assert "Only a person" in await refusal(client, "memory_add", record=KNOWN)
        past = await answer(client, "memory_search", text="limit", limit=1)
        assert past == {"total": 2, "records": [added]}
        assert await answer(client, "memory_search", text="--none") == {"total": 0, "records": []}

        assert added["id"] in [task["id"] for task in (await answer(client, "status"))["waiting"]]
        applied = await answer(client, "diagnose", command="sh check.sh", apply=True)
        assert applied["applied"] == ["limit.sh"]
        assert (repo.root / "limit.sh").read_text() == "LIMIT=1\n"

        assert "person's" in await refusal(client, "diagnose", command="redproof approve INC-1")
        assert "either" in await refusal(client, "triage")
        assert "not a commit" in await refusal(client, "diagnose", command="false", good="nope")
        assert "not a folder" in await refusal(client, "memory_search", text="a", folder="nope")
        assert "not be started" in await refusal(client, "memory_search", text="\0")

    talk(repo, conversation)
    assert len((repo.root / ".harness/incidents.jsonl").read_text().splitlines()) == 2


def test_cancelling_a_call_stops_its_command(repo, tmp_path):
    repo.commit({"a": ""})
    mark = tmp_path / "pid"

    async def conversation(client):
        async with anyio.create_task_group() as tasks:
            line = f"echo $$ > {mark}; exec sleep 600"
            tasks.start_soon(client.call_tool, "diagnose", {"command": line})
            while not (mark.exists() and mark.read_text()):
                await anyio.sleep(0.05)
            tasks.cancel_scope.cancel()
        while psutil.pid_exists(int(mark.read_text())):
            await anyio.sleep(0.05)
        assert (await client.list_tools()).tools

    talk(repo, conversation)


def test_says_how_to_get_the_sdk(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    error = CliRunner().invoke(build_app(), ["mcp"]).exception
    assert isinstance(error, BadInput)
    assert "`mcp` extra" in error.next_step
