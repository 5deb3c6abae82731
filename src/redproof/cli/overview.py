"""Print what `redproof status` says: the state of the branch, and what waits for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from redproof.chain.handled import Handled
from redproof.chain.naming import short_id
from redproof.chain.waiting import Kind, Task
from redproof.cli.handled import task_parts
from redproof.cli.output import show_json, show_parts
from redproof.dashboard.branch import BranchVerdict
from redproof.dashboard.view import View, gather
from redproof.errors import Exit
from redproof.git.command import Git
from redproof.model.incident import Record
from redproof.model.moment import timestamp, utc_now
from redproof.model.quarantine import Notice
from redproof.report.document import Code, Heading, Paragraph, Part, Title, Tone
from redproof.report.quarantine import WORDING
from redproof.text import count

MAX_TASKS = 10  # on a terminal; the JSON has all

_CAN_WAIT = ("merge", "flake")  # these leave the exit code at 0
_TONES: dict[str, Tone] = {"red": "bad", "green": "good", "unknown": "warning"}


def show_overview(git: Git, ended: Sequence[Handled], *, as_json: bool) -> Exit:
    view = gather(git, utc_now(), Path.cwd())
    view = replace(view, tasks=[*view.tasks, *map(_flake_task, view.quarantine.notices)])
    branch = _seen_here(git, view) or view.branch
    if as_json:
        show_json(_record(view, branch, ended), redacted=True)
    else:
        show_parts(_parts(view, branch, ended))
    if view.breaker.tripped:
        return Exit.BREAKER
    is_well = branch.colour != "red" and all(task.kind in _CAN_WAIT for task in view.tasks)
    return Exit.DONE if is_well else Exit.STOP


def _flake_task(notice: Notice) -> Task:
    """The page shows these with the quarantine, and not among its tasks."""
    title, lead = WORDING[notice.kind]
    kind: Kind = "flake" if notice.kind == "candidate" else "quarantine"
    return Task(kind, title, notice.test, notice.why, [(lead, notice.command)], notice.kind)


def _seen_here(git: Git, view: View) -> BranchVerdict | None:
    """Where CI's state is not known, a loop that failed on this very commit still tells."""
    red = next((t.item for t in view.tasks if t.since.state == "red" and t.item), None)
    if view.branch.colour != "unknown" or red is None:
        return None
    name = git.text("branch", "--show-current") or "HEAD"
    why = f"`{red.incident.loop}` failed here, on `{git.commit('HEAD')[:10]}`."
    return BranchVerdict("red", f"{name} is red", why)


def _parts(view: View, branch: BranchVerdict, ended: Sequence[Handled]) -> Iterator[Part]:
    yield Title(branch.title, _TONES[branch.colour])
    yield Paragraph(branch.why)
    if branch.command and view.status.branch:
        yield Code(branch.command, "sh")
    yield from map(Paragraph, view.problems)
    for result in ended:
        yield Heading(f"A cooldown has ended: {short_id(result.incident.id)}")
        yield Paragraph(result.cooldown_ending)
    for name, until in _cooling(view):
        yield Heading(f"Cooling down until {until}: {short_id(name)}")
    for task in view.tasks[:MAX_TASKS]:
        yield from task_parts(task)
    if more := view.tasks[MAX_TASKS:]:
        yield Heading(f"And {count(len(more), 'other task')}")
        yield Code("redproof status --json", "sh")
    if not view.tasks:
        yield Heading("Nothing waits for you")


def _cooling(view: View) -> Iterator[tuple[str, str]]:
    """The repairs in cooldown that no task speaks of."""
    told = {id(task.item) for task in view.tasks}
    for item in view.items:
        if item.chain and item.chain.deadline and item.state == "cooldown" and id(item) not in told:
            yield item.incident.id, timestamp(item.chain.deadline)


def _record(view: View, branch: BranchVerdict, ended: Sequence[Handled]) -> Record:
    return {
        "branch": {"state": branch.colour, "title": branch.title, "why": branch.why.strip()},
        "breaker": {"tripped": view.breaker.tripped, "count": view.breaker.count},
        "waiting": list(map(_task_record, view.tasks)),
        "cooling": [{"id": name, "until": until} for name, until in _cooling(view)],
        "ended": [{"id": r.incident.id, "outcome": r.incident.outcome} for r in ended],
        "problems": view.problems,
    }


def _task_record(task: Task) -> Record:
    return {
        "kind": task.kind,
        "id": task.item.incident.id if task.item else None,
        "title": task.title,
        "about": task.about,
        "why": task.why,
        "cured_by": task.since.commit if task.since.state == "green" else None,
        "next": [line for _, line in task.steps],
    }
