"""People's decisions, and the rule that only people make them."""

import os

import msgspec

from redproof.errors import Denied

CHAIN_VARIABLE = "REDPROOF_CHAIN"  # set to 1 for every child of the chain


class JournalEntry(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    id: str
    ts: str
    action: str  # reset, acknowledge, learn, approve, review, dismiss, release or promote
    by: str
    reason: str
    subjects: tuple[str, ...] = ()  # what it applies to: incident ids, or fingerprints of lines
    details: dict[str, str] = {}


def is_chains_child() -> bool:
    return bool(os.environ.get(CHAIN_VARIABLE))


def require_person(action: str) -> None:
    """Deny `action` (as in "reset the breaker") to whatever the chain started."""
    if is_chains_child():
        raise Denied(
            f"Only a person may {action}, and this process was started by redproof's chain.",
            "Run the command yourself, in your own terminal.",
        )
