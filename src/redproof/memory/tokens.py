"""The tokens that models have used in each UTC day: reserved before a call, settled after it."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from redproof.errors import RedproofError
from redproof.memory.store import Memory


class OverBudget(RedproofError):
    """The call is not made."""


class _Day(msgspec.Struct):
    version: int = 1
    calls: dict[str, int] = {}  # a call that was never settled keeps its reservation


@dataclass(frozen=True)
class Reservation:
    memory: Memory
    state: str
    call: str

    def settle(self, tokens: int) -> None:
        with self.memory.lock("tokens"):
            day = _read(self.memory, self.state)
            day.calls[self.call] = max(tokens, 0)
            self.memory.write_state(self.state, msgspec.json.encode(day))


def tokens_used(memory: Memory, now: datetime) -> int:
    """Settled and reserved, in the UTC day of `now`. Raises OverBudget if that cannot be told."""
    return sum(_read(memory, _state(now)).calls.values())


def reserve(memory: Memory, tokens: int, limit: int, now: datetime) -> Reservation:
    reservation = Reservation(memory, _state(now), secrets.token_hex(8))
    with memory.lock("tokens"):
        day = _read(memory, reservation.state)
        if (left := limit - sum(day.calls.values())) < tokens:
            raise OverBudget(
                f"Today's budget has {max(left, 0):,} tokens left, and this may need {tokens:,}.",
                "Wait for the next UTC day, or raise [repair] daily_tokens.",
            )
        day.calls[reservation.call] = tokens
        memory.write_state(reservation.state, msgspec.json.encode(day))
    return reservation


def _state(now: datetime) -> str:
    return f"tokens/{now.astimezone(UTC):%Y-%m-%d}.json"


def _read(memory: Memory, state: str) -> _Day:
    data = memory.read_state(state)
    try:
        return _Day() if data is None else msgspec.json.decode(data, type=_Day)
    except msgspec.DecodeError:
        raise OverBudget(
            "Today's count of tokens cannot be read.", f"Delete {memory.private / state}."
        ) from None
