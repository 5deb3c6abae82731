import hmac
import json
import time

import httpx
import pytest

from forge_support import PASS, FakeGitHub
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.serve.pace import Pace
from redproof.serve.run import listen
from redproof.serve.sweeper import Sweeper
from serve_support import SECRET, served

LOG = "FAILED test_cart.py::test_free - AssertionError: 499 != 0\n"


@pytest.fixture
def hub():
    with FakeGitHub() as server:
        yield server


def test_doubled_and_late_deliveries_report_a_failure_once(repo, hub):
    green = hub.add_run(repo.commit(), {"test": PASS})
    with served(repo.root, hub.env) as server, httpx.Client(trust_env=False) as http:

        def deliver(run):
            event = {"action": "completed", "workflow_run": run, "repository": run["repository"]}
            body = json.dumps(event).encode()
            signature = "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()
            headers = {"X-GitHub-Event": "workflow_run", "X-Hub-Signature-256": signature}
            return http.post(f"{server.url}/webhook", content=body, headers=headers).status_code

        assert server.next_beat()["failures"] == []
        red = hub.add_run(repo.commit(), {"test": LOG})
        assert [deliver(red), deliver(red)] == [202, 202]
        assert [entry["new"] for entry in server.next_beat()["failures"]] == [True]
        assert [deliver(green), deliver(red | {"head_branch": "topic"})] == [202, 200]
        assert [entry["new"] for entry in server.next_beat()["failures"]] == [False]
        assert "499 != 0" in http.get(server.url).text
    assert server.process.returncode == 130


def test_with_no_forge_and_no_webhook_it_sweeps_by_the_clock_and_keeps_its_secrets(repo, tmp_path):
    seen = tmp_path / "seen"
    repo.commit({"redproof.toml": f"[sweep]\ncommand = 'env > {seen}'\n"})
    no_forge = {"GITHUB_API_URL": "", "CI_API_V4_URL": "", "REDPROOF_DASHBOARD_TOKEN": SECRET}
    with served(repo.root, no_forge, "--every", "0.01") as server:
        assert [server.next_beat()["failures"] for _ in range(2)] == [[], []]
        assert httpx.get(server.url, trust_env=False).status_code == 401
    assert "PATH=" in seen.read_text()
    assert SECRET not in seen.read_text()


def test_with_nothing_to_watch_it_says_so_and_goes_on_showing_the_page(repo):
    repo.commit()
    with served(
        repo.root, {"GITHUB_API_URL": "", "CI_API_V4_URL": ""}, "--every", "0.01"
    ) as server:
        _, problem, advice = (server.process.stderr.readline() for _ in range(3))
        assert "nothing to watch" in problem
        assert "The dashboard stays up" in advice
        assert httpx.get(server.url, trust_env=False).status_code == 200
        repo.commit({"redproof.toml": "[sweep]\ncommand = 'true'\n"})
        assert server.next_beat()["failures"] == []


def test_it_outlives_bad_settings_and_waits_out_a_rate_limit(repo, hub, monkeypatch):
    for name, value in hub.env.items():
        monkeypatch.setenv(name, value)
    beats, errors = [], []
    sweeper = Sweeper(Git(repo.root), Pace(None, 600), None, None, beats.append, errors.append)
    repo.commit({"redproof.toml": "["})
    with pytest.raises(BadInput):
        sweeper.sweep()
    assert (sweeper.sweep(), len(errors)) == (None, 1)
    repo.write({"redproof.toml": ""})
    hub.fail(403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": time.time() + 900})
    assert sweeper.sweep() > 600
    assert [beat.stop for beat in beats] == ["error"]


def test_a_port_in_use_is_bad_input_and_an_empty_host_is_loopback():
    with listen("", 0) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(BadInput, match="another --host or --port"):
            listen(host, port)
