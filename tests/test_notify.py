import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from loopback import DROP, serve
from redproof.config import NotifySettings, Settings
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.notify import notify, retry_pending

REPORT = "# Stopped\n\n" + "".join(f"- line {n} of the diagnosis\n" for n in range(3000))


@pytest.fixture
def memory(repo):
    return Memory.open(Git(repo.root))


@pytest.fixture
def server():
    with serve() as running:
        yield running


def to(*urls):
    return Settings(notify=NotifySettings(urls))


def messages(server):
    return [body["message"] for _, _, body in server.requests]


def test_the_whole_report_arrives_once(memory, server):
    settings = to(f"json://{server.address}/hook")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: notify(memory, settings, "INC-1", "Stopped", REPORT), range(3)))
    assert retry_pending(memory, settings) == []
    assert "".join("".join(messages(server)).split()) == "".join(REPORT.split())
    notify(memory, settings, "INC-1", "Gave up", "Another title is another message.")
    assert server.requests[-1][2]["title"] == "Gave up"


@pytest.mark.parametrize("failure", [(400, {}), DROP])
def test_only_the_address_that_failed_is_tried_again(memory, server, failure):
    settings = to(f"json://{server.address}/one", f"json://{server.address}/two")
    server.replies += [(200, {}), failure]
    assert "address 2" in notify(memory, settings, "INC-1", "Stopped", "Why")[0]
    assert retry_pending(memory, settings) == retry_pending(memory, settings) == []
    assert [path for path, _, _ in server.requests] == ["/one", "/two", "/two"]
    assert messages(server)[-1] == "Why"


def test_a_crash_while_sending_loses_nothing(memory, server, monkeypatch):
    def die(*_, **__):
        raise KeyboardInterrupt

    settings = to(f"json://{server.address}")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("apprise.Apprise.notify", die)
        notify(memory, settings, "INC-1", "Stopped", "Why")
    retry_pending(memory, settings)
    assert messages(server) == ["Why"]


def test_an_address_comes_from_a_variable_and_is_never_kept(memory, server, monkeypatch):
    url, token = f"json://{server.address}/s3cr3t-path", "ghp_" + "a1B2" * 9
    monkeypatch.setenv("OWNER_HOOK", url)
    server.replies.append((400, {}))
    said = notify(memory, to("$OWNER_HOOK"), "INC-1", "Stopped", f"It printed {url} and {token}")
    kept = [path.read_text() for path in memory.private.rglob("*.json")]
    assert said and kept
    assert not any(x in str([said, kept, messages(server)]) for x in ("s3cr3t", token))
    monkeypatch.delenv("OWNER_HOOK")
    assert "needs $OWNER_HOOK" in retry_pending(memory, to("${OWNER_HOOK}"))[0]


def test_a_bad_address_or_a_missing_extra_is_told_and_the_message_waits(
    memory, server, monkeypatch
):
    assert "does not know" in notify(memory, to("nonsense"), "INC-1", "Stopped", "Why")[0]
    settings = to(f"json://{server.address}")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "apprise", None)
        assert "`notify` extra" in retry_pending(memory, settings)[0]
    retry_pending(memory, settings)
    assert messages(server) == ["Why"]


def test_it_is_still_sent_when_the_outbox_cannot_be_written(memory, server):
    memory.private.write_text("a file where the folder should be")
    assert notify(memory, to(f"json://{server.address}"), "INC-1", "Stopped", "Why") == []
    assert messages(server) == ["Why"]
