"""All that passes through Temporal, and so stays in its history: names and numbers, no token.

Workers of two releases may meet here, so a field is never removed and a new one has a default.
"""

from dataclasses import dataclass, field

FORMAT_VERSION = 1
TICK_REQUESTS = 2  # booked for every beat before it starts; the rest is settled afterwards


def fleet_queue(fleet: str) -> str:
    return f"redproof/{fleet}"


def pool_queue(fleet: str, pool: str) -> str:
    return f"redproof/{fleet}/pool/{pool}"


def schedule_id(fleet: str, repository: str) -> str:
    return f"redproof/{fleet}/beat/{repository}"


@dataclass(frozen=True)
class Order:
    """Asks for a beat. Where the repository is, and its token, the worker looks up itself."""

    fleet: str
    repository: str
    pool: str
    takeover_seconds: int
    timeout_seconds: int
    booked: bool = False  # it has waited for its turn under the rate limit
    version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Outcome:
    """What came of an order. Waits are in seconds, so that no two clocks need agree."""

    stop: str  # the beat's own, or `rate-limit` or `busy` if there was no beat
    ts: str = ""
    worker: str = ""
    branch: str | None = None
    verdict: str = "unknown"
    level: str | None = None
    paused: bool = False
    tripped: bool = False
    failures: int = 0
    new_failures: int = 0
    worst: list[dict[str, str | None]] = field(default_factory=list)
    awaiting_review: int = 0
    problems: list[str] = field(default_factory=list)
    requests: int = 0
    limited_seconds: float = 0  # until the rate limit lets it go on
    waiting: bool = False  # another runner holds the lease or the clone
    cooldown_until: str | None = None
    cooldown_seconds: float = 0
    version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Alarm:
    schedule: str
    seconds: float


@dataclass(frozen=True)
class Spending:
    per_hour: int
    requests: int
    limited_seconds: float = 0  # the forge has said to stop for so long
