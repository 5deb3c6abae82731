"""What people have decided that the sweeper may do. It is all read from the journal."""

import os
from dataclasses import dataclass
from datetime import datetime

from redproof.chain.breaker import breaker_status
from redproof.config import Settings, load_settings
from redproof.errors import BadInput, Denied, Exit, RedproofError
from redproof.gate.breaker import LIMIT
from redproof.git.command import Git
from redproof.memory.state_branch import on_runner
from redproof.memory.store import Memory
from redproof.model.journal import JournalEntry, require_person
from redproof.model.moment import utc_now
from redproof.model.sweep import Level, pauses


class Tripped(Denied):
    exit_code = Exit.BREAKER


@dataclass(frozen=True)
class Promotion:
    level: Level = "L1"
    demoted: bool = False  # the breaker has tripped since a person promoted it
    tripped: bool = False  # and is not reset yet


def promotion(memory: Memory, now: datetime) -> Promotion:
    journal = memory.journal()
    given = _promotions(journal)
    if not given:
        return Promotion()
    if breaker_status(memory, now).tripped:
        return Promotion(demoted=True, tripped=True)
    # A promotion names the trips that its giver knew of, so no clock decides which came first.
    if any(_trips(journal) <= set(each.subjects) for each in given):
        return Promotion("L2")
    return Promotion(demoted=True)


def unfit_for_l2(settings: Settings, *, forgetful: bool) -> RedproofError | None:
    if forgetful and not settings.sweep.state_branch:
        return BadInput(
            "L2 needs durable state, and a CI runner forgets the breaker's count.",
            "Set `state_branch = true` under [sweep].",
        )
    if not (settings.sweep.command or settings.sweep.replay):
        return BadInput("L2 needs a loop to run.", "Set `command` or `replay` under [sweep].")
    return None


def check_promotable(git: Git) -> None:
    require_person("promote the sweeper")
    if unfit := unfit_for_l2(load_settings(git.root), forgetful=on_runner(os.environ)):
        raise unfit
    if (breaker := breaker_status(Memory.open(git))).tripped:
        raise Tripped(
            breaker.reason,
            "Read the repairs, then run `redproof breaker reset --by NAME --reason TEXT`.",
        )


def promote(git: Git, *, by: str, reason: str = "") -> JournalEntry | None:
    """None, here and below, if it is so already."""
    check_promotable(git)
    memory = Memory.open(git)
    if promotion(memory, utc_now()).level == "L2":
        return None
    known = sorted(_trips(memory.journal()))
    return memory.decide("promote", by=by, reason=reason.strip() or "To L2.", subjects=known)


def demote(git: Git, *, by: str, reason: str = "") -> JournalEntry | None:
    memory = Memory.open(git)
    if not (given := [each.id for each in _promotions(memory.journal())]):
        return None
    return memory.decide("demote", by=by, reason=reason.strip() or "To L1.", subjects=given)


def pause(git: Git, *, by: str, reason: str = "") -> JournalEntry | None:
    memory = Memory.open(git)
    if pauses(memory.journal()):
        return None
    return memory.decide("pause", by=by, reason=reason.strip() or "No reason was given.")


def unpause(git: Git, *, by: str, reason: str = "") -> JournalEntry | None:
    memory = Memory.open(git)
    if not (lifted := [each.id for each in pauses(memory.journal())]):
        return None
    return memory.decide("unpause", by=by, reason=reason.strip() or "Go on.", subjects=lifted)


def _promotions(journal: list[JournalEntry]) -> list[JournalEntry]:
    ended = {name for each in journal if each.action == "demote" for name in each.subjects}
    return [each for each in journal if each.action == "promote" and each.id not in ended]


def _trips(journal: list[JournalEntry]) -> set[str]:
    """The resets that ended a trip."""
    return {
        each.id
        for each in journal
        if each.action == "reset"
        and (
            len(each.subjects) >= LIMIT
            or any(key.startswith(("trip:", "damaged:")) for key in each.subjects)
        )
    }
