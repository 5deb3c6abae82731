"""Bring what waits up to date by running loops: end cooldowns, and see which stops are cured."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from redproof.chain.breaker import breaker_status
from redproof.chain.case import Case
from redproof.chain.cooldown import end_due_cooldowns
from redproof.chain.cures import is_worth_a_run, recheck
from redproof.chain.handled import Handled
from redproof.chain.history import read_history
from redproof.chain.waiting import Task, open_stops, waiting
from redproof.git.command import Git
from redproof.memory.origins import Recheck, note_recheck
from redproof.memory.progress import Progress
from redproof.model.moment import utc_now
from redproof.model.request import Watcher
from redproof.redact import redact

MAX_RECHECKS = 5  # stops that one command runs again


def catch_up(git: Git, cwd: Path, watcher: Watcher) -> list[Handled]:
    """Gives the repairs whose cooldown it ended."""
    case = Case.open(git, cwd, watcher)
    ended = end_due_cooldowns(case)
    _recheck(case, list(_stopped(case)))
    return ended


def cured_stops(git: Git, cwd: Path, command: str, watcher: Watcher) -> list[Task]:
    """After `command` has passed: what is left to do about its stops."""
    case = Case.open(git, cwd, watcher)
    ours = [c for c in _stopped(case) if c.diagnosis and c.diagnosis.command == redact(command)]
    if not ours:
        return []
    _recheck(case, ours)
    head, is_clean = git.commit("HEAD"), not git.text("status", "--porcelain", "-uno")
    for chain in ours:
        # With nothing edited and nothing committed, what was dropped or changed elsewhere cured it.
        if is_clean and chain.red and chain.red.commit == head and chain.incident.cause_proven:
            note_recheck(case.memory, chain.incident.id, Recheck(at=head, verdict="green"))
    names = {chain.incident.id for chain in ours}
    items = read_history(case.memory).items
    tasks = waiting(git, items, breaker_status(case.memory), utc_now(), cwd)
    return [t for t in tasks if t.item and t.item.incident.id in names and t.since.is_over]


def _stopped(case: Case) -> Iterator[Progress]:
    items = open_stops(read_history(case.memory).items, utc_now())
    return (item.chain for item in items if item.chain)


def _recheck(case: Case, chains: list[Progress]) -> None:
    if chains and breaker_status(case.memory).tripped:
        return
    for chain in islice((each for each in chains if is_worth_a_run(case, each)), MAX_RECHECKS):
        recheck(case, chain)
