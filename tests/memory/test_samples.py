"""Files as released versions wrote them. They must open for ever: add samples, and edit none."""

import json
from pathlib import Path

import msgspec
import pytest

from loopback import serve
from redproof.chain.breaker import breaker_status, check_breaker
from redproof.config import NotifySettings, Settings
from redproof.errors import BadInput
from redproof.memory.origins import origin_of
from redproof.memory.progress import list_progress
from redproof.memory.store import INCIDENTS, JOURNAL
from redproof.memory.tokens import tokens_used
from redproof.model.incident import as_record, could_make_known
from redproof.model.moment import parse_time
from redproof.notify import retry_pending

SAMPLES = Path(__file__).parent / "samples"
THAT_DAY = parse_time("2026-03-01T18:00:00Z")


def place(sample, path):
    """Put a sample where redproof keeps it, and give the JSON on each of its lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data := (SAMPLES / sample).read_bytes())
    return [json.loads(line) for line in data.splitlines()]


def assert_whole(stored, read):
    """All that was stored was read, at any depth. Later versions may add fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_whole(value, read[name])
    elif isinstance(stored, list):
        for pair in zip(stored, read, strict=True):
            assert_whole(*pair)
    else:
        assert stored == read


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("incidents-1.jsonl", [(1, True, {}), (0, False, {"ticket": 41})]),
        ("incidents-1-repair.jsonl", [(1, False, {}), (1, True, {})]),
    ],
)
def test_incidents(memory, sample, expected):
    stored, read = place(sample, memory.root / INCIDENTS), list(memory.incidents())
    assert [(each.version, could_make_known(each), each.extra) for each in read] == expected
    assert_whole(stored, [as_record(each) for each in read])


@pytest.mark.parametrize("sample", ["journal-1.jsonl", "journal-1-repair.jsonl"])
def test_journal(memory, sample):
    assert_whole(place(sample, memory.root / JOURNAL), msgspec.to_builtins(memory.journal()))


@pytest.mark.parametrize("name", ["1", "1-awaiting-review", "1-cooldown", "1-done"])
def test_progress(memory, name):
    stored = place(f"progress-{name}.json", memory.private / "chains/a.json")
    assert_whole(stored, msgspec.to_builtins(list_progress(memory)))


@pytest.mark.parametrize("revision", ["1" * 40, None])
def test_a_stored_chain_that_names_only_a_revision_is_the_sweepers(memory, revision):
    path = memory.private / "chains/a.json"
    (stored,) = place("progress-1-cooldown.json", path)
    path.write_text(json.dumps(stored | {"request": stored["request"] | {"revision": revision}}))
    (progress,) = list_progress(memory)
    assert progress.is_swept == progress.request.withhold_tokens == bool(revision)


def test_origin(memory):
    (stored,) = place("origin-1.json", memory.private / "origins/a.json")
    assert_whole(stored, msgspec.to_builtins(origin_of(memory, "a")))


def test_breaker(memory):
    (stored,) = place("breaker-1.json", memory.private / "breaker.json")
    status = check_breaker(memory, THAT_DAY)
    assert (status.tripped, status.newly_tripped) == (True, False)
    assert (status.remediations, status.since) == (("a", "b"), "2026-03-01T16:00:00Z")
    assert_whole(stored, json.loads(memory.read_state("breaker.json")))


def test_token_budget_counts_settled_and_reserved_calls(memory):
    place("tokens-1.json", memory.private / "tokens/2026-03-01.json")
    assert tokens_used(memory, THAT_DAY) == 1200 + 5000


def test_a_message_in_the_outbox_is_sent_once(memory):
    (stored,) = place("outbox-1.json", memory.private / "outbox/a.json")
    with serve() as server:
        settings = Settings(notify=NotifySettings((f"json://{server.address}/hook",)))
        assert retry_pending(memory, settings) + retry_pending(memory, settings) == []
    ((_, _, sent),) = server.requests
    assert (sent["title"], sent["message"]) == (stored["title"], stored["markdown"])


@pytest.mark.parametrize(
    ("name", "read"), [("breaker.json", breaker_status), ("chains/a.json", list_progress)]
)
def test_a_later_format_is_refused_and_not_taken_for_damage(memory, name, read):
    memory.write_state(name, b'{"version": 2, "reserved": "of another shape"}')
    with pytest.raises(BadInput, match=r"(breaker's state|a\.json) was saved by a later redproof"):
        read(memory)
