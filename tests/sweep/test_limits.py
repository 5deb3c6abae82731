"""What stops the sweeper, and what a tick costs."""

import json
from datetime import timedelta

import pytest

from forge_support import MISSING, PASS, FakeJob
from redproof.errors import BadInput
from redproof.memory.tokens import reserve
from redproof.model.moment import timestamp
from sweep_support import classes, failing, sha


def test_three_quiet_beats_then_ticks_until_a_new_failure(clone, hub):
    clone.start_the_day()
    hub.page_size = 2
    for number in range(1, 6):
        hub.add_run(sha(number), {"test": failing(), "docs": FakeJob(log=MISSING)})
    assert [clone.sweep().stop for _ in range(4)] == ["success"] * 3 + ["quiet"]
    clone.sweep()
    report, state = clone.report, clone.memory.read_state("sweeper.json")
    hub.add_run(sha(5), {"sweep": PASS}, workflow="redproof-sweeper")
    for _ in range(8):
        tick = clone.sweep()
        assert (tick.stop, tick.run_id, len(tick.failures)) == ("quiet", None, 2)
        assert tick.requests <= 2
    assert (clone.report, clone.memory.read_state("sweeper.json")) == (report, state)
    assert [line["outcome"] for line in clone.run_log] == ["success"] * 3 + ["quiet"]
    hub.add_run(sha(6), {"test": PASS, "docs": PASS})
    tick = clone.sweep()
    assert (tick.failures, len(tick.closed), tick.run_id) == ((), 2, None)
    hub.add_run(sha(7), {"test": failing("test_tax")})
    assert (clone.sweep().stop, clone.status.runs_today) == ("success", 5)


def test_a_retry_that_passed_wakes_it_too(clone, hub):
    clone.rest()
    hub.rerun(hub.add_run(sha(1), {"test": failing()}), {"test": PASS})
    found = clone.sweep()
    assert found.run_id and classes(found) == [("flaky", "test")]


def test_an_outage_is_logged_once(clone, hub):
    hub.fail(401, times=99)
    assert {clone.sweep().stop for _ in range(5)} == {"error"}
    assert len(clone.run_log) == 1


def test_a_resting_sweeper_tries_a_failed_lookup_again_each_hour(clone, hub):
    clone.start_the_day()
    hub.add_run(sha(1), {"test": failing()})
    hub.fail(403, path="/logs", times=99)
    clone.rest()
    hub.clear_faults()
    assert [clone.sweep().failures[0].class_ for _ in range(6)] == ["unknown"] * 5 + ["real"]


def test_a_rate_limit_says_when_to_come_back(clone, hub):
    hub.add_run(sha(1), {"test": failing()})
    hub.fail(429, path="/logs", headers={"Retry-After": "900"})
    found = clone.sweep()
    assert classes(found) == [("unknown", "test")] and found.retry_at


def test_more_jobs_than_one_beat_reads_are_unknown_until_the_next(clone, hub, monkeypatch):
    monkeypatch.setattr("redproof.sweep.observer.MAX_LOOKUPS", 4)
    hub.add_run(sha(1), {f"test ({cell})": failing() for cell in range(5)})
    assert [(e.class_, len(e.jobs)) for e in clone.sweep().failures] == [
        ("real", 3),
        ("unknown", 2),
    ]
    assert [(e.class_, len(e.jobs)) for e in clone.sweep().failures] == [("real", 5)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_fortieth_run_is_the_last_of_the_utc_day(clone, hub, encoding):
    clone.start_the_day()
    line = json.dumps({"run_id": timestamp(clone.now), "duration_s": "slow"})
    text = "# Run log\r\n\r\n" + "\r\n".join([line] * 39)
    clone.write({".harness/loop-run-log.md": text.encode(encoding)})
    hub.add_run(sha(1), {"test": failing()})
    assert clone.sweep().stop == "success"
    hub.add_run(sha(2), {"test": failing("test_tax")})
    stopped = clone.sweep()
    assert (stopped.stop, stopped.requests, len(stopped.failures)) == ("run-limit", 0, 1)
    assert "40 runs" in clone.report
    clone.now += timedelta(days=1)
    assert "test_tax" in clone.sweep().failures[0].summary


def test_losing_the_run_log_gives_no_runs_back(clone):
    clone.sweep()
    clone.write({".harness/loop-run-log.md": None})
    assert clone.status.runs_today == 1


def test_tokens_count_from_the_models_ledger_or_the_run_log(clone):
    clone.start_the_day()
    reserve(clone.memory, 300_000, 300_000, clone.now)
    assert clone.sweep().stop == "token-limit"
    clone.now += timedelta(days=1)
    line = json.dumps({"run_id": timestamp(clone.now), "tokens_estimate": 300_000})
    clone.write({".harness/loop-run-log.md": line})
    assert clone.sweep().stop == "token-limit"


@pytest.mark.parametrize("branch", ["redproof-state", "redproof/INC-1", "--upload-pack=x", "a b"])
def test_it_will_not_watch_its_own_branches_or_a_bad_name(clone, hub, branch):
    with pytest.raises(BadInput):
        clone.sweep(branch=branch)
    assert not hub.requests


@pytest.mark.parametrize(
    ("stored", "said"), [(b"{", "is damaged"), (b'{"version": 99, "watches": 1}', "later redproof")]
)
def test_state_that_cannot_be_used_is_named_and_kept(clone, stored, said):
    clone.memory.write_state("sweeper.json", stored)
    with pytest.raises(BadInput, match=said):
        clone.sweep()
    assert clone.memory.read_state("sweeper.json") == stored


def test_a_long_history_is_forgotten_and_does_not_come_back(clone, hub, monkeypatch):
    monkeypatch.setattr("redproof.sweep.runs.MAX_RUNS", 3)
    clone.sweep()
    hub.add_run(sha(1), {"weekly": failing("test_slow")}, workflow="Weekly")
    for number in range(2, 9):
        hub.add_run(sha(number), {"test": failing() if number == 2 else PASS})
        clone.sweep()
    found = clone.sweep()
    assert classes(found) == [("real", "weekly")] and not found.closed
    assert len(json.loads(clone.memory.read_state("sweeper.json"))["watches"][0]["runs"]) == 4
