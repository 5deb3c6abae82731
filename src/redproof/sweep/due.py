"""What a beat does about failures: at L1 a diagnosis, and at L2 the whole chain."""

import hashlib
from dataclasses import dataclass, replace

from redproof.chain.breaker import is_announced
from redproof.memory.progress import Progress, list_progress
from redproof.model.moment import utc_now
from redproof.model.sweep import Entry, SeenRun, Watch, Work
from redproof.sweep.leads import work_on
from redproof.sweep.reruns import ASKED, wanted_reruns
from redproof.sweep.session import Session, Stage

MAX_TRIES = 3  # beats that may die on one piece of work, or fail at it
_LAST_TRY = f"The diagnosis was begun {MAX_TRIES} times, and will not be begun again."


@dataclass(frozen=True)
class Due:
    entries: tuple[Entry, ...] = ()  # to investigate
    offers: tuple[Progress, ...] = ()  # delivered fixes that have no pull request yet
    reruns: tuple[SeenRun, ...] = ()
    contains: tuple[Entry, ...] = ()
    upkeep: bool = False  # a chain to carry on, or a trip to record
    wakes: bool = False  # it is worth one of the day's runs

    def __bool__(self) -> bool:
        return bool(self.entries or self.offers or self.reruns or self.contains or self.upkeep)

    @property
    def runs_code(self) -> bool:
        """Even an offer does: the loop is run on the branch's tip first."""
        return bool(self.entries or self.offers or self.upkeep)

    def part_for(self, stage: Stage | None) -> "Due":
        if stage == "look":
            return Due(reruns=self.reruns, contains=self.contains, wakes=self.wakes)
        if stage == "record":
            return Due(offers=self.offers, wakes=self.wakes)
        return replace(self, reruns=(), contains=()) if stage else self


def due_work(session: Session, watch: Watch, entries: tuple[Entry, ...], *, awake: bool) -> Due:
    if not (session.loop or session.settings.sweep.replay) or watch.problem or session.is_cut_off:
        return Due()
    waiting = tuple(entry for entry in entries if _is_due(session, entry, work_on(watch, entry)))
    # A trip stops new repairs. One that already has its place is still seen through.
    if session.promotion.level != "L2" and not session.promotion.tripped:
        return Due(waiting, wakes=bool(waiting))
    chains = list_progress(session.memory)
    offers = unoffered(watch, chains)
    fresh = any(_tries(watch, chain) < MAX_TRIES for chain in offers)
    upkeep = any(map(_needs_carrying, chains)) or is_trip_unrecorded(session)
    may_rerun = session.settings.sweep.rerun and session.forge and session.promotion.level == "L2"
    reruns = wanted_reruns(watch, entries) if may_rerun else ()
    wakes = bool(waiting or reruns) or fresh
    may_contain = session.settings.sweep.contain and session.promotion.level == "L2"
    contains = waiting if may_contain else ()
    return Due(waiting, offers if awake or fresh else (), reruns, contains, upkeep, wakes)


def unoffered(watch: Watch, chains: list[Progress]) -> tuple[Progress, ...]:
    return tuple(
        chain
        for chain in chains
        if chain.is_swept and chain.delivered and chain.red and chain.red.commit in watch.revisions
        if not ((offer := watch.offers.get(chain.incident.id)) and offer.settled)
    )


def claim(session: Session, watch: Watch, due: Due) -> None:
    """Counted before it starts, so that work which kills its runner is not tried for ever."""
    level = session.promotion.level
    watch.reruns |= dict.fromkeys((run.id for run in due.reruns), ASKED)
    for entry in due.entries:
        earlier = work_on(watch, entry)
        is_same = earlier and (earlier.level, earlier.command) == (level, _digest(session, entry))
        tries = earlier.tries + 1 if earlier and is_same else 1
        watch.work[entry.id] = Work(
            level=level,
            sighting=entry.sightings[-1],
            command=_digest(session, entry),
            tries=tries,
            note=_LAST_TRY * (tries == MAX_TRIES),
        )


def is_trip_unrecorded(session: Session) -> bool:
    return session.promotion.tripped and not is_announced(session.memory)


def _is_due(session: Session, entry: Entry, work: Work | None) -> bool:
    if entry.class_ != "real" or entry.outdated or not entry.signature:
        return False
    if not (session.loop or session.replayed_job(entry)):
        return False
    if work is None or (work.level, session.promotion.level) == ("L1", "L2"):
        return True
    if work.level != session.promotion.level:
        return False
    is_proven = work.diagnosis is not None and work.diagnosis.status == "proven"
    if work.command != _digest(session, entry) and not is_proven:
        return True
    return not work.done and work.tries < MAX_TRIES


def _digest(session: Session, entry: Entry) -> str:
    loop = session.replayed_job(entry) or session.loop or ""
    return hashlib.sha256(loop.encode(errors="replace")).hexdigest()[:12]


def _tries(watch: Watch, chain: Progress) -> int:
    offer = watch.offers.get(chain.incident.id)
    return offer.tries if offer else 0


def _needs_carrying(chain: Progress) -> bool:
    cooled = chain.state == "cooldown" and chain.deadline and chain.deadline <= utc_now()
    return chain.state == "running" or bool(cooled)
