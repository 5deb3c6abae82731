import time

import pytest

from forge_support import DROP, PASS, TOKEN, Answer, Server
from redproof.config import SweepSettings
from redproof.forge import transport
from redproof.forge.base import ForgeError, Job, RateLimited, Refused
from redproof.forge.discover import find_forge
from redproof.forge.replies import Reply, limit_wait

JOB = Job(1, "test", "failure")


def client_of(server):
    env = {"GITHUB_API_URL": server.url, "GITHUB_TOKEN": TOKEN}
    return find_forge(None, SweepSettings(), "o/n", env)


@pytest.mark.parametrize("status", [429, 500, 503, DROP])
def test_a_read_is_tried_three_times(hub, forge, status):
    hub.add_run("a" * 40, {"test": PASS})
    hub.fail(status, times=2)
    assert len(forge.runs("main")) == 1
    hub.fail(status, times=3)
    with pytest.raises(ForgeError):
        forge.runs("main")
    assert forge.requests == 6


@pytest.mark.parametrize(
    ("status", "headers", "body", "seconds"),
    [
        (403, {"retry-after": "7", "x-ratelimit-remaining": "0"}, b"", 7),
        (429, {"retry-after": "Thu, 01 Jan 1970 00:20:00 GMT"}, b"", 200),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1090"}, b"", 90),
        (429, {"ratelimit-remaining": "0", "ratelimit-reset": "1030"}, b"", 30),
        (403, {}, b"You have exceeded a secondary Rate Limit", 60),
        (429, {"retry-after": "nan"}, b"", 60),
        (429, {"retry-after": "99999999"}, b"", 3600),
        (403, {"x-ratelimit-remaining": "12"}, b"Resource not accessible", None),
    ],
)
def test_how_long_a_rate_limit_lasts(status, headers, body, seconds):
    assert limit_wait(Reply("GET /", status, headers, body), now=1000) == seconds


def test_during_a_long_rate_limit_nothing_is_sent(hub, forge):
    reset = int(time.time()) + 900
    hub.fail(403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset})
    for ask in (forge.default_branch, lambda: forge.log(JOB)):
        with pytest.raises(RateLimited, match="Try again after") as raised:
            ask()
        assert raised.value.retry_at == pytest.approx(reset)
    assert len(hub.requests) == 1


def test_a_refusal_names_the_token_and_never_shows_it(hub, forge):
    hub.fail(401, body={"message": f"Bad credentials: {TOKEN}"})
    with pytest.raises(Refused, match="from GITHUB_TOKEN") as raised:
        forge.default_branch()
    assert TOKEN not in str(raised.value)
    with pytest.raises(Refused, match="No token was sent"):
        hub.client(GITHUB_TOKEN="").default_branch()


def test_a_token_follows_a_redirect_only_until_it_leaves_home():
    def at_home(request):
        places = {"/repos/o/n/actions/jobs/1/logs": "/moved", "/moved": away.url}
        if request.path not in places:
            return Answer(200, b"boom")
        return Answer(302, headers={"Location": places[request.path], "Set-Cookie": "session=1"})

    with (
        Server(at_home) as home,
        Server(lambda _: Answer(307, headers={"Location": f"{home.url}/back"})) as away,
    ):
        assert client_of(home).log(JOB).data == b"boom"
    assert [TOKEN in repr(request) for request in home.requests] == [True, True, False]
    assert not {"authorization", "cookie"} & set(away.requests[0].headers)


@pytest.mark.parametrize("location", ["/again", "file:///no/such/file"])
def test_a_redirect_that_leads_nowhere_is_an_error(location):
    with Server(lambda _: Answer(302, headers={"Location": location})) as server:
        forge = client_of(server)
        with pytest.raises(ForgeError, match="redirected"):
            forge.log(JOB)


def test_a_write_is_not_redirected_to_another_server(hub, forge):
    hub.fail(307, method="POST", headers={"Location": hub.storage.url})
    with pytest.raises(ForgeError, match="redirected"):
        forge.open_pull_request("fix", "main", "Fix", "")
    assert hub.storage.requests == []


def test_the_host_in_a_link_is_not_used(hub, forge):
    link = {"Link": f'<{hub.storage.url}/runs?page=2>; rel="next"'}
    hub.fail(200, headers=link, body={"workflow_runs": []})
    forge.runs("main", lambda runs: True)
    assert (hub.requests[1].query["page"], hub.storage.requests) == ("2", [])


def test_pages_without_end_are_an_error(hub, forge):
    hub.fail(200, headers={"X-Next-Page": 2}, body=[], times=100)
    with pytest.raises(ForgeError, match="more than 50 pages"):
        forge.find_pull_request("fix", "main")


def test_a_long_log_keeps_its_start_and_its_end(monkeypatch):
    monkeypatch.setattr(transport, "MAX_BODY", 800)
    with Server(lambda _: Answer(200, b"start" + b"." * 500_000 + b"end")) as server:
        log = client_of(server).log(JOB)
    assert (log.cut, len(log.data), log.data.replace(b".", b"")) == (True, 800, b"startend")
