"""What waits for a person, most pressing first, each with its commands.

`redproof status` and the dashboard both show this. Nothing is run or written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from redproof.chain import next_steps
from redproof.chain.history import PATIENCE, Item, cause_of, group_of, headline_of
from redproof.chain.since import UNKNOWN, Since, is_merged, since_stop
from redproof.gate.breaker import BreakerStatus
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.moment import timestamp
from redproof.report.incident import NextStep
from redproof.text import count

MAX_FOLLOWED = 50  # stops whose later commits are looked at

Kind = Literal["breaker", "memory", "review", "resume", "stop", "merge", "quarantine", "flake"]


@dataclass(frozen=True)
class Task:
    kind: Kind
    title: str
    about: str
    why: str
    steps: Sequence[NextStep]
    group: str
    item: Item | None = None
    since: Since = UNKNOWN  # of a stop


def waiting(
    git: Git, items: Sequence[Item], breaker: BreakerStatus, now: datetime, cwd: Path | None = None
) -> list[Task]:
    """`items` are those of `read_history`. The commands are for `cwd`, by default the top."""
    here = next_steps.Here(git.root, cwd or git.root)
    memory, live = Memory.open(git), [item for item in items if not item.withdrawn]
    stops = list(open_stops(live, now))
    followed = [since_stop(git, memory, i.incident, i.chain) for i in stops[:MAX_FOLLOWED]]
    followed += [UNKNOWN] * (len(stops) - len(followed))
    return [
        *_blockers(breaker),
        *(task for item in live if (task := _unfinished(here, item, now))),
        *(_stop(here, item, since) for item, since in zip(stops, followed, strict=True)),
        *(_merge(here, item) for item in _on_offer(git, live, now)),
    ]


def open_stops(items: Sequence[Item], now: datetime) -> Iterator[Item]:
    """Recent stops that are the last word on their failure. `items` are newest first."""
    continued = {item.incident.continues for item in items} - {None, ""}
    later: set[object] = set()
    for item in items:
        incident, group = item.incident, group_of(item)
        if group == "breaker-tripped" or item.withdrawn or not _is_recent(item, now):
            continue
        failure = cause_of(item) or (
            (incident.symptom, incident.loop) if incident.loop else id(item)
        )
        is_replaced = incident.stop_reason in ("duplicate", "superseded")
        settled = incident.id in continued or is_replaced or item.dismissed
        if group in ("stopped-at-gate", "gave-up") and not settled and failure not in later:
            yield item
        later.add(failure)


def _is_recent(item: Item, now: datetime) -> bool:
    return item.when is not None and now - item.when <= PATIENCE


def _blockers(breaker: BreakerStatus) -> Iterator[Task]:
    if breaker.tripped:
        why = "Nothing is diagnosed or repaired until a person resets it."
        steps = next_steps.RESET_THE_BREAKER
        yield Task("breaker", "Reset the breaker", breaker.reason, why, steps, "breaker-tripped")
    if lines := breaker.unreadable:
        about = f"{count(len(lines), 'line')} of the incident file cannot be read"
        yield Task(
            "memory",
            "Check the incident file",
            f"{about}, {'from ' * (len(lines) > 1)}line {lines[0]}.",
            "Such a line could hide a repair, so the gate stops until it is acknowledged.",
            next_steps.CHECK_THE_MEMORY,
            "unreadable",
        )


def _unfinished(here: next_steps.Here, item: Item, now: datetime) -> Task | None:
    chain = item.chain
    if chain and chain.state == "awaiting-review":
        report = chain.incident.report
        why = f"No reviewer has given a verdict on its diff, which is in `{report}`."
        return _task("review", "Review a fix", item, why, next_steps.after_chain(chain, here))
    if item.died:
        steps = [("Record it, and carry on whatever is due:", "redproof resume")]
        why = "No process on this machine is running it."
        return _task("resume", "Resume a chain", item, why, steps)
    if chain and chain.state == "cooldown" and chain.deadline and chain.deadline <= now:
        steps = [("In the clone that made it, run the loop once more:", "redproof resume")]
        return _task("resume", "Finish a repair", item, "Its cooldown is over.", steps)
    return None


def _stop(here: next_steps.Here, item: Item, since: Since) -> Task:
    incident = item.incident
    title, why = "Fix it by hand", incident.gated_on
    if since.is_over:
        title = "Teach a fix" if since.commit else "Close a stop"
        why = since.told
    elif since.commit:  # its cause was mended, so today's failure may have another
        title, why = "Look into a failure", since.told
    elif not incident.cause_proven:
        title = "Look into a failure"
    elif incident.diff and group_of(item) != "gave-up":
        title = "Decide on a fix"
    steps = item.chain and next_steps.after_chain(item.chain, here, since)
    # Anyone may have written a record, so its loop and its diff are not offered as commands.
    steps = [*(steps or next_steps.after_record(incident, since)), *next_steps.dismissal(incident)]
    return _task("stop", title, item, why, steps, since)


def _on_offer(git: Git, items: Sequence[Item], now: datetime) -> list[Item]:
    """Delivered repairs whose branch is here, and whose fix HEAD does not have yet."""
    refs = ("refs/heads/redproof/", "refs/heads/redproof-*")
    listed = git.attempt("for-each-ref", "--format=%(refname:lstrip=2)", "--no-merged=HEAD", *refs)
    unmerged = set(listed.stdout.decode(errors="replace").split())
    return [
        item
        for item in items
        if item.incident.branch in unmerged and _is_recent(item, now) and not item.dismissed
        if group_of(item) == "fixed" or item.state == "cooldown"
        if not (item.chain and is_merged(git, item.chain))
    ]


def _merge(here: next_steps.Here, item: Item) -> Task:
    chain, why = item.chain, "It is verified, on a side branch."
    if chain and chain.state == "cooldown" and chain.deadline:
        why += f" Its cooldown ends at {timestamp(chain.deadline)}, and you need not wait for that."
    plain = [next_steps.merging(item.incident.branch or "")]
    steps = next_steps.after_chain(chain, here)[:1] if chain else plain
    return _task("merge", "Merge a repair", item, why, steps)


def _task(
    kind: Kind, title: str, item: Item, why: str, steps: Sequence[NextStep], since: Since = UNKNOWN
) -> Task:
    about = headline_of(item)
    return Task(kind, title, about, why * (why != about), steps, group_of(item), item, since)
