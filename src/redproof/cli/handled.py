"""Print where a chain stands, for `heal` and every command that answers as it does."""

import os
import re
from collections.abc import Iterator, Sequence

import typer

from redproof.chain.handled import Handled
from redproof.chain.naming import short_id
from redproof.chain.next_steps import BY_AUTHOR, BY_ME
from redproof.chain.waiting import Task
from redproof.cli.output import at_terminal, show_json, show_parts
from redproof.errors import Exit
from redproof.model.incident import Record, as_record
from redproof.model.moment import timestamp
from redproof.report.document import Code, Heading, Paragraph, Part, Title, safe
from redproof.report.incident import status_of
from redproof.text import one_line

_GREEN: Record = {
    "status": "green",
    "outcome": None,
    "state": "done",
    "report": None,
    "branch": None,
    "whose": None,
}
_OUR_COMMAND = re.compile(r"(redproof (?:approve|review|learn|dismiss)) (\S+)")


def show_handled(
    results: Sequence[Handled],
    *,
    as_json: bool,
    whole: bool = False,
    seen: bool = False,
    cured: Sequence[Task] = (),
) -> Exit:
    """`seen`: the reader has just reviewed the diff. `cured`: the stops of a command now green."""
    if as_json:
        green = _GREEN | {"next": [line for task in cured for _, line in task.steps]}
        first, *others = [_record(result) for result in results] or [green]
        show_json(first | {"others": others}, redacted=True)
    elif not results:
        show_parts([Title("Green: the command passes, so nothing was recorded", "good")])
        show_parts(part for task in cured for part in task_parts(task))
    else:
        for result in results:
            parts = result.parts_after_review() if seen else result.parts(whole=whole)
            saved = Paragraph(f"The whole report: {os.path.relpath(result.report)}")
            show_parts(map(_to_type, [*_repetition(result), *parts, saved]))
    return _exit_code(results)


def task_parts(task: Task) -> Iterator[Part]:
    name = short_id(task.item.incident.id) if task.item else ""
    yield Heading(f"{task.title}: {one_line(name, 60)}" if name else task.title)
    yield from (Paragraph(one_line(safe(text), 400)) for text in (task.about, task.why) if text)
    for purpose, command in task.steps:
        yield Paragraph(purpose)
        yield _to_type(Code(command, "sh"))


def _to_type(part: Part) -> Part:
    """At a terminal a command needs no name, and only the end of an id."""
    if not (isinstance(part, Code) and part.language == "sh" and at_terminal()):
        return part
    line = part.text.replace(f" {BY_ME}", "").replace(f" {BY_AUTHOR}", "")
    return Code(_OUR_COMMAND.sub(lambda found: f"{found[1]} {short_id(found[2])}", line), "sh")


def _repetition(result: Handled) -> Iterator[Part]:
    if not result.repeated:
        return
    if result.dismissed:
        yield Title(f"Still red for a break that {result.dismissed.by} dismissed")
        yield Paragraph(result.dismissed.reason)
    elif result.branch or result.state != "done":
        yield Title("Still red for a cause that has a fix on offer, so nothing new was done")
    else:
        yield Title("Still red for a break that is already recorded, so there is no new incident")


def show_briefly(results: Sequence[Handled], *, as_json: bool) -> Exit:
    """A line for each."""
    for result in results:
        if as_json:
            show_json(_record(result), redacted=True)
        else:
            typer.echo(one_line(safe(_line(result)), 500))
    if not results and not as_json:
        typer.echo("No chain is waiting.")
    return _exit_code(results)


def _record(result: Handled) -> Record:
    deadline = result.progress and result.progress.deadline
    return as_record(result.incident) | {
        "outcome": result.incident.outcome if result.state == "done" else None,
        "state": result.state,
        "report": str(result.report),
        "branch": result.branch,
        "cooldown_until": timestamp(deadline) if deadline else None,
        "whose": result.diagnosis and result.diagnosis.whose,
        "repeated": result.repeated,
        "dismissed": result.dismissed is not None,
        "next": [line for _, line in result.next_steps],
    }


def _line(result: Handled) -> str:
    assert result.progress
    deadline = result.progress.deadline if result.state == "cooldown" else None
    detail = f"Until {timestamp(deadline)}." if deadline else result.incident.gated_on
    report = os.path.relpath(result.report)
    return f"{result.incident.id} {status_of(result.progress)}. {one_line(detail)} See {report}"


def _exit_code(results: Sequence[Handled]) -> Exit:
    def code(result: Handled) -> Exit:
        if result.incident.outcome == "breaker-tripped":
            return Exit.BREAKER
        done = result.incident.outcome == "fixed" or result.state == "cooldown"
        return Exit.DONE if done else Exit.STOP

    return max(map(code, results), default=Exit.DONE)
