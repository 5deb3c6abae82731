from hypothesis import given
from hypothesis import strategies as st

from redproof.fleet.messages import Spending
from redproof.fleet.quota import HOUR, Bucket, book, confirm, settle

TICK = Spending(per_hour=100, requests=2)


@given(st.lists(st.tuples(st.floats(0, 2 * HOUR), st.integers(1, 80)), min_size=1, max_size=6))
def test_no_hour_holds_more_than_the_limit_and_turns_come_in_order(bursts):
    bucket, now, turns = Bucket(), 0.0, []
    for pause, beats in bursts:
        now += pause
        for _ in range(beats):
            bucket, wait = book(bucket, TICK, now)
            turns.append(now + wait)
    assert turns == sorted(turns)
    most = TICK.per_hour // TICK.requests
    assert all(late - early > HOUR - 1 for early, late in zip(turns, turns[most:], strict=False))


def test_a_small_burst_does_not_wait():
    bucket, waits = Bucket(), []
    for _ in range(6):
        bucket, wait = book(bucket, TICK, 1000)
        waits.append(wait)
    assert waits == [0, 0, 0, 0, 0, 80]


def test_what_a_beat_spent_beyond_its_booking_delays_the_next():
    bucket = settle(Bucket(), Spending(100, 98), 1000)
    assert book(bucket, TICK, 1000)[1] == HOUR


def test_when_the_forge_says_stop_booked_turns_wait_too():
    bucket = settle(Bucket(), Spending(100, 0, limited_seconds=300), 1000)
    bucket = settle(bucket, Spending(100, 0, limited_seconds=5), 1001)
    assert book(bucket, TICK, 1100)[1] == confirm(bucket, TICK, 1100)[1] == 200
    assert confirm(bucket, TICK, 1300) == (bucket, 0)
