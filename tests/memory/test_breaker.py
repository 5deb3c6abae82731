import json
import subprocess
import sys
from datetime import timedelta, timezone

import pytest

from redproof.chain.breaker import (
    BreakerStatus,
    breaker_status,
    check_breaker,
    is_announced,
    note_remediations,
    reserve,
    reset_breaker,
)
from redproof.errors import Denied
from redproof.git.command import Git
from redproof.memory import jsonl
from redproof.memory.store import INCIDENTS, JOURNAL, Memory
from redproof.model.moment import parse_time, utc_now

NOON = "2026-03-01T12:00:00Z"


def later(**span):
    return utc_now() + timedelta(**span)


def reset(memory):
    return reset_breaker(memory, by="Test", reason="read the repairs")


def test_two_remediations_pass_and_three_trip(memory, by_hand, fixed):
    by_hand(fixed("a"), fixed("b"))
    assert not check_breaker(memory).tripped
    by_hand(fixed("c"))
    status = breaker_status(memory)
    assert (status.tripped, status.count, status.since) == (True, 3, None)


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"hours_ago": 23.9}, True),
        ({"hours_ago": 24.1}, False),
        ({"hours_ago": -1000}, True),
        ({"ts": "last Tuesday"}, True),
        ({"ts": None}, True),
        ({"outcome": " Fixed."}, True),
        ({"outcome": "ｆｉｘｅｄ"}, True),
        ({"outcome": "not fixed"}, False),
        ({"verified": False}, True),
        ({"fixed_by": "some agent"}, True),
        ({"fixed_by": ["person"]}, True),
        ({"fixed_by": "person:Test"}, False),
        ({"outcome": "gave-up"}, False),
        ({"outcome": "stopped-at-gate", "fixed_by": "chain"}, True),
    ],
)
def test_what_counts(memory, by_hand, fixed, fields, counts):
    by_hand(fixed("a", **fields))
    assert breaker_status(memory).count == counts


@pytest.mark.parametrize(("hours", "zone", "counts"), [(20, -11, 1), (28, 11, 0)])
def test_zone_offsets_are_honoured(memory, by_hand, fixed, hours, zone, counts):
    moment = later(hours=-hours).astimezone(timezone(timedelta(hours=zone)))
    by_hand(fixed("a", ts=moment.isoformat()))
    assert breaker_status(memory).count == counts


def test_the_window_is_24_hours_to_the_second(memory, by_hand, fixed):
    by_hand(fixed("a", ts=NOON))
    times = ("2026-03-02T12:00:00Z", "2026-03-02T12:00:01Z")
    assert [breaker_status(memory, parse_time(time)).count for time in times] == [1, 0]


def test_the_status_says_what_counts_and_why_it_is_tripped(memory, by_hand, fixed):
    now = parse_time(NOON)
    by_hand(b"torn\n", {"outcome": "gave-up"}, fixed("a", ts=NOON), {"outcome": "fixed"})
    assert breaker_status(memory, now) == BreakerStatus(
        tripped=False,
        count=2,
        limit=3,
        remediations=("a", "line 4"),
        reason="2 of 3 remediations in the last 24 hours.",
        unreadable=(1,),
    )
    by_hand(fixed("c", ts=NOON))
    status = check_breaker(memory, now)
    assert status.reason == "3 remediations in the last 24 hours; 3 trip the breaker."
    status = breaker_status(memory, now + timedelta(days=2))
    assert (status.since, status.reason) == (
        NOON,
        f"The breaker tripped at {NOON} and was not reset.",
    )


def test_noting_remediations_latches_a_trip_and_announces_nothing(memory, by_hand, fixed):
    by_hand(*(fixed(name, ts=NOON) for name in "abc"))
    note_remediations(memory, parse_time(NOON))
    (memory.root / INCIDENTS).unlink()
    assert (breaker_status(memory).since, is_announced(memory)) == (NOON, False)
    assert (check_breaker(memory).newly_tripped, is_announced(memory)) == (True, True)
    assert (reset(memory).tripped, is_announced(memory)) == (False, False)


def test_the_state_changes_only_under_its_lock(memory, locks_held):
    held = locks_held(Memory, "write_state")
    for change in (check_breaker, note_remediations, reset, lambda memory: reserve(memory, "a")):
        change(memory)
    assert held == [["breaker"]] * 4


def test_no_secret_is_kept_in_the_state(memory, by_hand):
    token = "ghp_" + "a1B2" * 9
    by_hand({"id": token, "ts": token, "outcome": "fixed"})
    assert check_breaker(memory).count == 1
    assert token.encode() not in memory.read_state("breaker.json")


def test_a_reset_from_elsewhere_clears_what_is_dated_before_it(memory, by_hand, fixed):
    before, decision = "2026-03-01T11:59:59Z", {"by": "Ada", "reason": "r", "action": "reset"}
    by_hand(fixed("a", ts=before), fixed("b", ts=NOON), fixed("c", ts=""))
    by_hand({"ts": before, "outcome": "breaker-tripped"})
    others = [{"ts": "2020-01-01"}, {"ts": "?"}, {"ts": "2026-03-01T12:30", "action": "approve"}]
    decisions = [decision | {"id": str(n)} | e for n, e in enumerate([{"ts": NOON}, *others])]
    jsonl.append(memory.root / JOURNAL, decisions)
    for now in (NOON, "2026-03-01T13:00:00Z"):
        status = breaker_status(memory, parse_time(now))
        assert (status.tripped, status.remediations) == (False, ("b", "c"))


def test_a_trip_record_is_latched_with_its_own_date(memory, by_hand):
    by_hand({"ts": NOON, "outcome": "Breaker tripped"}, {"outcome": "breaker-tripped"})
    assert check_breaker(memory).count == 0
    (memory.root / INCIDENTS).unlink()
    assert breaker_status(memory).since == NOON


def test_a_reset_clears_an_undated_trip_record_and_no_later_one(memory, by_hand):
    for _ in range(3):
        by_hand({"outcome": "breaker-tripped"})
        assert "an unknown time" in breaker_status(memory).reason
        assert not reset(memory).tripped


def test_a_correction_hides_nothing(memory, by_hand, fixed):
    by_hand(fixed("a"), fixed("b"), fixed("c"), {"id": "d", "corrects": "a"})
    assert breaker_status(memory).tripped


def test_a_record_repeated_by_a_merge_counts_once_but_only_if_it_has_an_id(memory, by_hand, fixed):
    by_hand(*[fixed("a")] * 2, *[{"outcome": "fixed"}] * 2)
    assert breaker_status(memory).count == 3


def test_a_trip_is_announced_once_and_outlasts_time(memory, by_hand, fixed):
    by_hand(fixed("a"), fixed("b"), fixed("c"))
    assert [check_breaker(memory).newly_tripped for _ in range(2)] == [True, False]
    status = check_breaker(memory, later(days=400))
    assert (status.tripped, status.count, status.newly_tripped) == (True, 0, False)


def test_a_trip_record_trips_however_old_and_was_announced_by_its_writer(memory, by_hand):
    by_hand({"id": "a", "ts": "2020-01-01T00:00:00Z", "outcome": "breaker-tripped"})
    status = check_breaker(memory)
    assert (status.tripped, status.newly_tripped) == (True, False)
    assert not reset(memory).tripped


def test_the_count_survives_a_stash_a_branch_and_a_worktree(repo, memory, by_hand, fixed, tmp_path):
    by_hand(fixed("a"), fixed("b"))
    check_breaker(memory)
    repo.git("stash", "-u")
    repo.git("switch", "-c", "other")
    repo.git("worktree", "add", str(tmp_path / "second"), "main")
    second = Memory.open(Git(tmp_path / "second"))
    assert [reserve(second, "c"), reserve(memory, "d")] == [True, False]
    assert breaker_status(memory).tripped


def test_the_last_place_latches_the_trip_and_leaves_it_to_be_announced(memory):
    assert all(reserve(memory, name) for name in "abc")
    assert not reserve(memory, "e", later(days=9))
    assert check_breaker(memory, later(days=9)).newly_tripped


def test_three_repairs_spread_over_days_do_not_trip(memory):
    assert all(reserve(memory, f"n{n}", later(hours=13 * n)) for n in range(5))


def test_reserving_again_takes_no_second_place(memory):
    assert all(reserve(memory, name) for name in "aabcc")
    assert breaker_status(memory).remediations == tuple("abc")


def test_a_reservation_stands_for_one_record(memory, by_hand, fixed):
    reserve(memory, "a")
    by_hand(fixed("a", 0))
    assert breaker_status(memory).count == 1
    by_hand(fixed("a", 0, cause="another repair under the same id"))
    assert breaker_status(memory).count == 2


def test_an_unreadable_line_refuses_a_place(memory, by_hand):
    by_hand(b'{"outcome": "fix\n')
    assert not reserve(memory, "a")
    memory.decide("acknowledge", by="T", reason="r", subjects=[memory.unreadable()[0].fingerprint])
    assert reserve(memory, "a")


def test_racing_processes_get_three_places(repo, memory):
    script = (
        "import sys, pathlib, filelock; from redproof.git.command import Git;"
        "from redproof.chain.breaker import Memory, reserve;"
        "memory = Memory.open(Git(pathlib.Path.cwd())); print(flush=True); input();"
        "print(reserve(memory, sys.argv[1]))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    racers = [
        subprocess.Popen([sys.executable, "-c", script, name], cwd=memory.root, **pipes)
        for name in "abcdefgh"
    ]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write("\n")
    assert [racer.communicate()[0] for racer in racers].count("True\n") == 3
    assert breaker_status(memory).count == 3


def test_counting_restarts_at_a_reset_and_can_trip_again(memory, by_hand, fixed):
    reserve(memory, "a")
    by_hand(fixed("b", -500), fixed("c", ts=""))
    check_breaker(memory)
    assert (reset(memory).tripped, breaker_status(memory).count) == (False, 0)
    by_hand(fixed("a", 0), fixed("merged in later, dated before", 2))
    assert check_breaker(memory).count == 0
    by_hand(fixed("d", 0), fixed("e", 0), fixed("f", 0))
    assert check_breaker(memory).newly_tripped


def test_a_reset_is_journalled_and_survives_a_stash(repo, memory, by_hand, fixed):
    by_hand(fixed("a"), fixed("b"), fixed("c"))
    repo.commit()
    reset(memory)
    assert "read the repairs" in (repo.root / JOURNAL).read_text()
    repo.git("stash", "-u")
    assert not check_breaker(memory).tripped
    assert [(entry.action, entry.by) for entry in memory.journal()] == [("reset", "Test")]


def test_a_reset_dated_in_the_future_switches_nothing_off(repo, memory, by_hand, fixed):
    line = '{"id": "x", "ts": "2999-01-01T00:00:00Z", "action": "reset", "by": "T", "reason": "r"}'
    repo.write({JOURNAL: line})
    by_hand(fixed("a"), fixed("b"), fixed("c"))
    assert len(memory.journal()) == 1
    assert breaker_status(memory).tripped


def test_damaged_state_is_a_trip_each_time(memory):
    for damage in (b"{", b"[]"):
        memory.write_state("breaker.json", damage)
        assert not reserve(memory, "a")
        assert not reset(memory).tripped


def test_damage_is_announced_once_as_a_trip_of_unknown_date(memory):
    memory.write_state("breaker.json", b"{")
    first, second = check_breaker(memory), check_breaker(memory)
    assert (first.newly_tripped, second.newly_tripped, second.since) == (True, False, "")


def test_the_state_and_a_reset_name_things_as_released_versions_do(memory, by_hand):
    by_hand(*[{"outcome": "fixed"}] * 2)
    reserve(memory, "a")
    assert json.loads(memory.read_state("breaker.json"))["version"] == 1
    reset(memory)
    line = jsonl.fingerprint({"outcome": "fixed"})
    assert memory.journal()[0].subjects[:3] == (f"{line}:1", f"{line}:2", "reserved:a")


def test_the_chains_children_cannot_reset(memory, monkeypatch):
    assert all(reserve(memory, name) for name in "abc")
    monkeypatch.setenv("REDPROOF_CHAIN", "1")
    with pytest.raises(Denied, match="reset the breaker"):
        reset(memory)
    assert breaker_status(memory).tripped


def test_status_writes_nothing(repo, memory):
    assert not breaker_status(memory).tripped
    assert not memory.private.exists()
    assert not (repo.root / ".harness").exists()


def test_the_commands(repo, memory, fixed):
    repo.redproof("memory", "add", "-", stdin=json.dumps([fixed(name) for name in "abc"]))
    repo.git("stash", "-u")
    status = repo.redproof("breaker", "status", "--json")
    assert (status.code, status.json["tripped"], status.json["count"]) == (3, True, 3)
    assert repo.redproof("breaker", "reset", "--by", " ", "--reason", "r").code == 2
    done = repo.redproof("breaker", "reset", "--by", "Test", "--reason", "read them")
    assert (done.code, done.out) == (0, "Not tripped. 0 of 3 remediations in the last 24 hours.\n")
