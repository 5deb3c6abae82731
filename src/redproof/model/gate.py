"""What the gate found, and what it decided."""

from typing import Literal

import msgspec

Level = Literal["low", "high"]
StopReason = Literal[
    "breaker", "unreadable-memory", "fence", "unproven", "novel", "high-radius", "recheck", "error"
]


class Radius(msgspec.Struct, frozen=True, kw_only=True):
    """How far a change reaches. It is low exactly when there is no reason for it to be high."""

    reasons: tuple[str, ...]
    what_changes: str
    what_could_trigger: str
    files: tuple[str, ...] = ()
    callers: tuple[str, ...] = ()  # path:line, outside the changed module
    tests: tuple[str, ...] = ()  # path:line
    fenced: tuple[str, ...] = ()  # those of the reasons that no approval can waive

    @property
    def level(self) -> Level:
        return "high" if self.reasons or self.fenced or self.callers else "low"


class Similar(msgspec.Struct, frozen=True):
    """A record worth reading. It never opens the gate."""

    id: str
    cause: str


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    decision: Literal["proceed", "stop", "halt"] = "stop"
    classification: Literal["known", "novel"] = "novel"
    matched: str | None = None
    blast_radius: Level = "high"
    what_changes: str
    what_could_trigger: str
    callers: tuple[str, ...] = ()
    reason: str
    similar: tuple[Similar, ...] = ()
    tests: tuple[str, ...] = ()
    stop_reason: StopReason | None = None
