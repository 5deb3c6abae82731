"""Gather all that the page shows. Nothing here changes the repository or uses the network."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from redproof.chain.breaker import BreakerStatus, breaker_status
from redproof.chain.history import Item, group_of, read_history
from redproof.chain.waiting import Task, waiting
from redproof.dashboard.branch import BranchVerdict, newest_commit, verdict_on
from redproof.dashboard.flaky import Flake, flakes
from redproof.dashboard.trends import Chart, Recurring, chart_of, recurring_causes
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.quarantine import Listing
from redproof.model.sweep import SweeperStatus
from redproof.sweep.quarantine import listing
from redproof.sweep.status import status as sweeper_status


@dataclass(frozen=True)
class View:
    memory: Memory
    name: str
    now: datetime
    branch: BranchVerdict
    status: SweeperStatus
    breaker: BreakerStatus
    tasks: list[Task]
    chart: Chart
    recurring: list[Recurring]
    flaky: list[Flake]
    quarantine: Listing
    items: list[Item]
    counts: Counter[str]  # of items, by group and `waiting`
    problems: list[str]


def gather(git: Git, now: datetime, cwd: Path | None = None) -> View:
    memory = Memory.open(git)
    history, breaker = read_history(memory), breaker_status(memory, now)
    items = history.items
    status = _sweeper(git, now)
    tasks = waiting(git, items, breaker, now, cwd)
    try:
        quarantine, problems = listing(git, memory, now.date()), history.problems
    except BadInput as error:
        quarantine, problems = Listing(), [*history.problems, str(error)]
    counts = Counter(map(group_of, items))
    counts["waiting"] = sum(task.item is not None for task in tasks)
    return View(
        memory=memory,
        name=status.repository or git.root.name,
        now=now,
        branch=verdict_on(status, commits_ahead(git, status), now),
        status=status,
        breaker=breaker,
        tasks=tasks,
        chart=chart_of(items, now),
        recurring=recurring_causes(items),
        flaky=flakes(status.flaky, items),
        quarantine=quarantine,
        items=items,
        counts=counts,
        problems=problems,
    )


def _sweeper(git: Git, now: datetime) -> SweeperStatus:
    try:
        return sweeper_status(git, now)
    except BadInput as error:  # the incidents are still worth showing
        return SweeperStatus(problem=str(error))


def commits_ahead(git: Git, status: SweeperStatus) -> int:
    """Commits on the branch since its newest run. On a forge, unpushed ones cannot have a run."""
    commit = newest_commit(status)
    place = "remotes/origin" if status.repository else "heads"
    tested = git.find_commit(commit) if commit else None
    tip = git.find_commit(f"refs/{place}/{status.branch}") if tested else None
    return int(git.text("rev-list", "--count", f"{tested}..{tip}")) if tip else 0
