"""One token's rate limit, as a leaky bucket that hands out turns in order."""

from dataclasses import dataclass

from redproof.fleet.messages import Spending

HOUR = 3600
BURST = 0.1  # of an hour's requests may go at once; the rest is spread over the hour


@dataclass(frozen=True)
class Bucket:
    paid_at: float = 0  # when all that is booked will have leaked away
    closed_until: float = 0  # says the forge


def book(bucket: Bucket, wanted: Spending, now: float) -> tuple[Bucket, float]:
    """Take a turn, and give the seconds until it comes."""
    opens = max(now, bucket.closed_until)
    paid_at = max(bucket.paid_at, opens) + _seconds(wanted.requests, wanted)
    turn = max(opens, paid_at - _seconds(BURST * wanted.per_hour, wanted))
    return Bucket(paid_at, bucket.closed_until), turn - now


def confirm(bucket: Bucket, wanted: Spending, now: float) -> tuple[Bucket, float]:
    """A turn that has come stands, unless the forge has said to stop meanwhile."""
    return book(bucket, wanted, now) if now < bucket.closed_until else (bucket, 0)


def settle(bucket: Bucket, spent: Spending, now: float) -> Bucket:
    paid_at = max(bucket.paid_at, now) + _seconds(spent.requests, spent)
    return Bucket(paid_at, max(bucket.closed_until, now + spent.limited_seconds))


def steady_rate(per_hour: int) -> float:
    return (1 - BURST) * per_hour


def _seconds(requests: float, spending: Spending) -> float:
    return requests * HOUR / steady_rate(spending.per_hour)
