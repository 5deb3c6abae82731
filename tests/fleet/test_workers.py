"""Two real workers, each with a pool of its own, so that a test can say which takes a beat."""

import hmac
import json
import re
import subprocess
import threading
import time

import httpx
import pytest
from typer.testing import CliRunner

from fleet_support import SETTINGS, Hub, Site, until
from forge_support import PASS, TOKEN, Answer
from redproof.cli.app import build_app
from support import Repo

RED = "FAILED test_cart.py::test_free - AssertionError: 499 != 0\n"
# In variables whose names do not give them away, and of no shape that `redact` knows.
SECRETS = {"BANK": "plain-words-of-the-bank", "STALE": "plain-words-gone-stale"}
WEBHOOK_SECRET = "plain-words-for-webhooks"


@pytest.fixture(scope="module")
def site(temporal, tmp_path_factory):
    with Hub() as hub, Site(tmp_path_factory.mktemp("site"), temporal.address, "two", hub) as site:
        site.env |= {**SECRETS, "REDPROOF_WEBHOOK_SECRET": WEBHOOK_SECRET, "LIMITED": "x" * 20}
        site.list("absent/east", token_variable="BANK")
        site.list("absent/west", token_variable="UNSET", pool="west")
        site.write()
        site.east, site.west = (
            site.start("worker"),
            site.start("worker", "--pool", "west", "--no-namespaces"),
        )
        site.east.wait_for("Working for the pool default")
        site.west.wait_for("Working for the pool west")
        yield site


@pytest.fixture
def add(site, tmp_path):
    def added(name, job=PASS, settings=SETTINGS, **listed):
        repo = Repo(tmp_path / name)
        commit = repo.commit({"redproof.toml": settings})
        forge = site.publish(repo, name, **listed)
        forge.add_run(commit, {"test": job})
        forge.repo = repo
        return forge

    yield added
    site.hub.before = lambda request: None


def holding(site, name):
    """The forge keeps that repository's requests waiting until `release` is set."""
    reached, release = threading.Event(), threading.Event()

    def before(request):
        if request.repository == name:
            reached.set()
            release.wait(180)

    site.hub.before = before
    return reached, release


def test_a_failure_is_reported_once_whichever_worker_looks(site, add):
    forge = add("octo/shop", RED)
    first = site.beat("octo/shop")
    site.list("octo/shop", pool="west")
    second = site.beat("octo/shop")
    assert first["worker"] != second["worker"]
    assert [(each["failures"], each["new_failures"]) for each in (first, second)] == [
        (1, 1),
        (1, 0),
    ]
    assert "test_free" in site.state("octo/shop", ".harness/ci-sweeper-report.md")

    shown = CliRunner().invoke(build_app(), ["fleet", "status", "-f", str(site.file), "octo/shop"])
    assert shown.exit_code == 0, shown.output
    assert re.search(r"octo/shop +main +red +L1 +1 ", shown.stdout)
    assert re.search(r"octo/shop: real: .*499 != 0", shown.stdout)

    forge.add_run(forge.repo.commit(), {"test": PASS})
    forge.repo.git("push", "--quiet", "origin", "main")
    site.beat("octo/shop")
    assert (site.row("octo/shop").verdict, site.row("octo/shop").failures) == ("green", 0)

    forge.repo.commit(message="No run has seen this")
    forge.repo.git("push", "--quiet", "origin", "main")
    assert site.beat("octo/shop")["verdict"] == "unknown"


def test_a_schedule_alone_starts_beats(site, add):
    add("octo/often", every_minutes=1 / 60)
    site.apply()
    until(lambda: len(site.outcomes("octo/often")) >= 2)
    del site.listed["octo/often"]
    assert until(lambda: site.apply().get("octo/often")) == "removed"


def test_a_burst_of_webhooks_folds_into_one_more_beat(site, add):
    forge = add("octo/busy", branch="main")
    reached, release = holding(site, "octo/busy")
    site.apply()
    server = site.start("serve", "--port", "0").wait_for("/webhook")
    url = re.search(r"http://127\.0\.0\.1:\d+/webhook", server.said)[0]

    def deliver(name="octo/busy", secret=WEBHOOK_SECRET, branch="main"):
        ours = {"id": 1, "full_name": name}
        run = forge.runs[0] | {"head_branch": branch, "repository": ours, "head_repository": ours}
        body = json.dumps({"action": "completed", "workflow_run": run, "repository": ours}).encode()
        signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        headers = {"X-GitHub-Event": "workflow_run", "X-Hub-Signature-256": signature}
        return client.post(url, content=body, headers=headers).status_code

    with httpx.Client(trust_env=False, timeout=60) as client:
        assert reached.wait(180)
        assert {deliver() for _ in range(12)} == {202}
        assert (deliver(secret="wrong"), deliver("octo/x"), deliver(branch="x")) == (401, 200, 200)
    assert (site.row("octo/busy").now, site.outcomes("octo/busy")) == ("running", [])
    release.set()
    until(lambda: len(site.outcomes("octo/busy")) >= 2 and site.row("octo/busy").now == "idle")
    schedule = site.run(site.client.get_schedule_handle("redproof/two/beat/octo/busy").describe())
    assert schedule.info.num_actions == 2
    assert [each["verdict"] for each in site.outcomes("octo/busy")] == ["green", "green"]
    server.process.terminate()
    assert server.process.wait(60) == 130


def test_a_rate_limit_stops_every_worker_on_that_token_and_no_other(site, add):
    add("octo/first", token_variable="LIMITED")
    opens = []

    def limited(request):
        if not opens:
            opens.append(time.time() + 40)  # longer than a client waits by itself
            return Answer(429, {}, {"Retry-After": "40"})
        return None

    site.hub.before = limited
    site.apply()
    until(lambda: site.row("octo/first").now == "rate-limit")
    add("octo/second", token_variable="LIMITED", pool="west")
    add("octo/free", pool="west")
    assert site.beat("octo/free")["verdict"] == "green"
    (held,) = until(lambda: site.outcomes("octo/second"))[:1]
    assert held["stop"] == "rate-limit"
    asked = [r.repository for r in site.hub.requests if r.time < opens[0]]
    assert (asked.count("octo/first"), asked.count("octo/second")) == (1, 0)


def test_a_beat_waits_for_its_turn_and_then_runs(site, add):
    site.top = "[requests_per_hour]\nBANK = 10000"
    add("octo/bank", token_variable="BANK")
    site.beat("octo/bank")

    async def overspend(client):
        handle = client.get_workflow_handle(f"redproof/two/quota/{quota}")
        await handle.execute_update("settle", {"per_hour": 10000, "requests": 1000 + 10})

    quota = site.fleet.find("octo/bank").quota
    site.run(overspend(site.client))
    wake = ["fleet", "wake", "octo/bank", "--file", str(site.file)]
    assert CliRunner().invoke(build_app(), wake).exit_code == 0
    until(lambda: len(site.outcomes("octo/bank")) == 3)
    _, held, ran = site.outcomes("octo/bank")
    assert (held["stop"], held["requests"], ran["verdict"]) == ("rate-limit", 0, "green")


def test_broken_repositories_hold_up_no_other_and_tell_no_token(site, add):
    add("octo/stuck", timeout_minutes=0.05)
    add("octo/stateless", settings="")
    add("octo/unreadable", settings="[sweep")
    add("octo/branchless", branch="trunk")
    add("octo/refused")
    site.list("octo/refused", token_variable="STALE")
    add("octo/leaky", f"FAILED test_a.py::test_b - {SECRETS['BANK']} {TOKEN}\n")
    _, release = holding(site, "octo/stuck")
    assert site.beat("octo/leaky")["verdict"] == "red"
    expected = {
        "absent/east": "git cannot read",
        "absent/west": "UNSET holds no token",
        "octo/stateless": "state_branch = true",
        "octo/unreadable": "not valid TOML",
        "octo/branchless": "has no branch trunk",
        "octo/refused": "401",
        "octo/stuck": "stopped after 3 seconds",
    }
    for name, said in expected.items():
        row = until(lambda name=name: (row := site.row(name)).last_beat and row)
        assert (row.verdict, row.stop) == ("unknown", "error")
        assert said in " ".join(row.problems)
    release.set()
    assert "UNSET holds no token" in site.west.said

    def recorded():
        found = b"".join(e.SerializeToString() for h in site.histories() for e in h.events)
        return all(text in found for text in (b"401", b"test_b", b"/quota/")) and found

    history = until(recorded)
    logs = "".join(f"{each.said}{each.outcomes}" for each in (site.east, site.west))
    for secret in (TOKEN, WEBHOOK_SECRET, *SECRETS.values()):
        assert secret.encode() not in history
        assert secret not in logs


def test_a_repositorys_tests_see_no_other_token(site, add, tmp_path):
    seen = tmp_path / "seen"
    can_hide = subprocess.run("unshare -Ur true", shell=True, capture_output=True).returncode == 0
    assert ("user namespaces" in site.east.said) != can_hide
    assert "user namespaces" in site.west.said
    workers = f"cat /proc/{site.east.pid}/environ" if can_hide else "true"
    command = f"(env; {workers}) > {seen}; true"
    add("octo/curious", settings=f"{SETTINGS}command = '{command}'", forge="none")
    assert site.beat("octo/curious")["verdict"] == "green"
    text = seen.read_text()
    assert "PATH=" in text
    assert not any(secret in text for secret in (WEBHOOK_SECRET, *SECRETS.values()))
