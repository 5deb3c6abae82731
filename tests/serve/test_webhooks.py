import asyncio
import base64
import hmac
import json
import time
from urllib.parse import urlencode

import httpx
import pytest

from redproof.errors import RedproofError
from redproof.serve import app as routes
from redproof.serve.app import make_app
from redproof.serve.webhooks import Event, authentic

SECRET = "whsec_" + base64.b64encode(b"of the test").decode()


def run_event(action="completed", **run):
    run = {"id": 1, "head_branch": "main", "conclusion": "failure", **run}
    delivery = {"action": action, "workflow_run": run, "repository": {"full_name": "o/n"}}
    return json.dumps(delivery).encode()


def pipeline_event(**more):
    pipeline = {"id": 1, "ref": "main", "status": "failed", **more}
    delivery = {"object_attributes": pipeline, "project": {"path_with_namespace": "o/n"}}
    return json.dumps(delivery).encode()


def github(body, secret=SECRET, event="workflow_run"):
    digest = hmac.digest(secret.encode(), body, "sha256").hex()
    return body, {"x-github-event": event, "x-hub-signature-256": f"sha256={digest}"}


def gitea(body, secret=SECRET):
    digest = hmac.digest(secret.encode(), body, "sha256").hex()
    return body, {"x-gitea-event": "workflow_run", "x-gitea-signature": digest}


def gitlab(body, secret=SECRET):
    return body, {"x-gitlab-event": "Pipeline Hook", "x-gitlab-token": secret}


def gitlab_signed(body, key=b"of the test", age=0):
    stamp = str(int(time.time()) - age)
    digest = base64.b64encode(hmac.digest(key, f"7.{stamp}.".encode() + body, "sha256")).decode()
    signed = {
        "webhook-id": "7",
        "webhook-timestamp": stamp,
        "webhook-signature": f"v1,x v1,{digest}",
    }
    return body, {"x-gitlab-event": "Pipeline Hook", **signed}


def ask(app, method, path, peer="127.0.0.1", **options):
    """In this process: `peer` is only what the app is told."""

    async def send():
        transport = httpx.ASGITransport(app, client=(peer, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.request(method, path, **options)

    return asyncio.run(send())


def deliver(body, headers, secret=SECRET):
    events = []
    app = make_app(secret, lambda event: events.append(event) or True)
    return ask(app, "POST", "/webhook", content=body, headers=headers).status_code, events


@pytest.mark.parametrize(
    ("kind", "delivery"),
    [
        ("github", lambda: github(run_event())),
        ("github", lambda: github(urlencode({"payload": run_event()}).encode())),
        ("github", lambda: github(run_event(conclusion="success"))),
        ("gitea", lambda: gitea(run_event())),
        ("gitlab", lambda: gitlab(pipeline_event())),
        ("gitlab", lambda: gitlab_signed(pipeline_event())),
    ],
)
def test_a_finished_run_wakes_the_sweeper(kind, delivery):
    assert deliver(*delivery()) == (202, [Event(kind, "o/n", "main")])


def test_the_example_in_githubs_manual_is_authentic():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"x-hub-signature-256": f"sha256={digest}"}
    assert authentic(headers, b"Hello, World!", "It's a Secret to Everybody", 0)


@pytest.mark.parametrize(
    ("status", "delivery"),
    [
        (401, (run_event(), {"x-github-event": "workflow_run"})),
        (401, (run_event(id=2), github(run_event())[1])),
        (401, github(run_event(), "another")),
        (401, gitea(run_event(), "another")),
        (401, gitlab(pipeline_event(), b"\xff")),
        (401, gitlab_signed(pipeline_event(), b"another")),
        (401, gitlab_signed(pipeline_event(), age=3600)),
        (400, github(b"[" * 100_000)),
        (400, github(b"payload=\xff")),
        (400, gitlab(b"{}")),
        (413, github(b" " * (routes.MAX_BODY + 1))),
        (200, github(b"{}", event="ping")),
        (200, github(run_event("requested"))),
        (200, github(run_event(event="pull_request"))),
        (200, github(run_event(head_repository={"full_name": "stranger/fork"}))),
        (200, github(run_event(path=".github/workflows/redproof-sweeper.yml"))),
        (200, gitlab(pipeline_event(status="running"))),
    ],
)
def test_anything_else_wakes_nothing(status, delivery):
    assert deliver(*delivery) == (status, [])


def test_without_a_secret_nothing_is_authentic():
    body, headers = github(run_event(), "")
    assert deliver(body, headers, secret="") == (403, [])
    assert not authentic(headers, body, "", 0)


def test_a_body_that_stalls_is_given_up(monkeypatch):
    async def stalling():
        yield b"{"
        await asyncio.sleep(60)

    monkeypatch.setattr(routes, "BODY_SECONDS", 0.01)
    assert deliver(stalling(), {}) == (408, [])


def test_an_event_that_cannot_be_taken_is_not_acknowledged():
    def wake(event):
        raise RedproofError("The queue is away.")

    body, headers = github(run_event())
    reply = ask(make_app(SECRET, wake), "POST", "/webhook", content=body, headers=headers)
    assert (reply.status_code, reply.text) == (503, "The queue is away.\n")


@pytest.mark.parametrize(
    ("token", "request_", "status"),
    [
        (None, {}, 200),
        (None, {"peer": "::1", "headers": {"host": "[::1]:8080"}}, 200),
        (None, {"peer": "192.0.2.1"}, 403),
        (None, {"headers": {"host": "tunnel.example"}}, 403),
        (None, {"headers": {"x-forwarded-for": "192.0.2.1"}}, 403),
        ("key", {}, 401),
        ("key", {"auth": ("key", "wrong")}, 401),
        ("key", {"headers": {"authorization": "Basic ="}}, 401),
        ("key", {"peer": "192.0.2.1", "auth": ("anyone", "key")}, 200),
        ("key", {"peer": "192.0.2.1", "headers": {"authorization": "Bearer key"}}, 200),
    ],
)
def test_who_sees_the_dashboard(token, request_, status):
    reply = ask(make_app(SECRET, bool, lambda: "<p>Private", token), "GET", "/", **request_)
    assert (reply.status_code, "Private" in reply.text) == (status, status == 200)


def test_the_dashboard_is_read_only_and_made_once_for_many_viewers():
    made = []
    app = make_app(SECRET, bool, lambda: made.append(1) or "")
    codes = [ask(app, method, "/").status_code for method in ("GET", "GET", "POST")]
    assert (codes, made) == ([200, 200, 405], [1])
