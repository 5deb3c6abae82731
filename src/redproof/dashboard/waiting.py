"""What waits for a person, most pressing first, each with its commands."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from redproof.chain.next_steps import after_chain
from redproof.chain.records import stopped
from redproof.dashboard.history import Item
from redproof.dashboard.outcomes import group_of, headline_of
from redproof.dashboard.trends import cause_of
from redproof.gate.breaker import BreakerStatus
from redproof.memory.progress import Progress
from redproof.model.incident import Incident
from redproof.report.incident import NextStep
from redproof.text import count

# People often fix a failure and tell nobody, so a stop cannot wait for ever.
PATIENCE = timedelta(days=14)


@dataclass(frozen=True)
class Task:
    title: str
    about: str
    why: str
    steps: Sequence[NextStep]
    group: str
    item: Item | None = None


def waiting(
    items: Sequence[Item],
    breaker: BreakerStatus,
    unmerged: Collection[str],
    root: Path,
    now: datetime,
) -> list[Task]:
    live = [item for item in items if not item.withdrawn]
    return [
        *_blockers(breaker, root),
        *(task for item in live if (task := _unfinished(item, root, now))),
        *(_stop(item, root) for item in open_stops(live, now)),
        *(
            _task("Merge a repair", item, "It is verified, on a side branch.", root)
            for item in live
            if group_of(item) == "fixed" and item.incident.branch in unmerged
            if _is_recent(item, now)
        ),
    ]


def open_stops(items: Sequence[Item], now: datetime) -> Iterator[Item]:
    """Recent stops that are the last word on their failure. `items` are newest first."""
    continued = {item.incident.continues for item in items} - {None, ""}
    later: set[object] = set()
    for item in items:
        incident, group = item.incident, group_of(item)
        if group == "breaker-tripped" or not _is_recent(item, now):
            continue
        failure = cause_of(item) or (
            (incident.symptom, incident.loop) if incident.loop else id(item)
        )
        settled = incident.id in continued or incident.stop_reason in ("duplicate", "superseded")
        if group in ("stopped-at-gate", "gave-up") and not settled and failure not in later:
            yield item
        later.add(failure)


def _is_recent(item: Item, now: datetime) -> bool:
    return item.when is not None and now - item.when <= PATIENCE


def _blockers(breaker: BreakerStatus, root: Path) -> Iterator[Task]:
    def steps(reason: str) -> list[NextStep]:
        incident = stopped(Incident(id="", ts=""), reason, "")
        return after_chain(Progress(incident=incident, state="done"), root, root)

    if breaker.tripped:
        why = "Nothing is diagnosed or repaired until a person resets it."
        yield Task("Reset the breaker", breaker.reason, why, steps("breaker"), "breaker-tripped")
    if lines := breaker.unreadable:
        about = f"{count(len(lines), 'line')} of the incident file cannot be read"
        yield Task(
            "Check the incident file",
            f"{about}, {'from ' * (len(lines) > 1)}line {lines[0]}.",
            "Such a line could hide a repair, so the gate stops until it is acknowledged.",
            steps("unreadable-memory"),
            "unreadable",
        )


def _unfinished(item: Item, root: Path, now: datetime) -> Task | None:
    chain = item.chain
    if item.state == "awaiting-review":
        return _task("Review a fix", item, "No reviewer has given a verdict on its diff.", root)
    if item.died:
        why = "No process on this machine is running it."
        resume = [("Record it, and carry on whatever is due:", "redproof resume")]
        return Task("Resume a chain", headline_of(item), why, resume, group_of(item), item)
    if chain and chain.state == "cooldown" and chain.deadline and chain.deadline <= now:
        return _task("Finish a repair", item, "Its cooldown is over.", root)
    return None


def _stop(item: Item, root: Path) -> Task:
    incident = item.incident
    if not incident.cause_proven:
        title = "Look into a failure"
    elif incident.diff and group_of(item) != "gave-up":
        title = "Decide on a fix"
    else:
        title = "Fix it by hand"
    return _task(title, item, incident.gated_on, root)


def _task(title: str, item: Item, why: str, root: Path) -> Task:
    about = headline_of(item)
    return Task(title, about, why * (why != about), _steps(item, root), group_of(item), item)


def _steps(item: Item, root: Path) -> list[NextStep]:
    if item.chain and (steps := after_chain(item.chain, root, root)):
        return steps
    # Anyone may have written this record, so its loop and its diff are not offered as commands.
    incident = item.incident
    if group_of(item) == "fixed":
        merge = shlex.join(["git", "merge", "--no-edit", incident.branch or ""])
        return [("If you agree with the fix, merge it:", merge)]
    if not incident.id or incident.id.startswith("-"):
        return []
    if not incident.loop:  # without one, no fix can be verified
        return [("Read the record:", shlex.join(["redproof", "memory", "show", incident.id]))]
    learn = (
        f'redproof learn {shlex.quote(incident.id)} --fix HEAD --by "$(git log -1 --format=%an)"'
    )
    return [("Commit a fix, then teach it to redproof:", learn)]
