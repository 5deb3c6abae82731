"""Print where a chain stands, for `heal` and every command that answers as it does."""

import os
from collections.abc import Sequence

import typer

from redproof.chain.handled import Handled
from redproof.cli.output import show_json, show_parts
from redproof.errors import Exit
from redproof.model.incident import Record, as_record
from redproof.model.moment import timestamp
from redproof.report.document import Paragraph, Title, safe
from redproof.report.incident import status_of
from redproof.text import one_line

_GREEN: Record = {
    "status": "green",
    "outcome": None,
    "state": "done",
    "report": None,
    "branch": None,
}
_REPEATED = "Still red for a cause that already has a fix on offer, so nothing new was done"


def show_handled(results: Sequence[Handled], *, as_json: bool) -> Exit:
    if as_json:
        first, *others = [_record(result) for result in results] or [_GREEN]
        show_json(first | {"others": others}, redacted=True)
    elif not results:
        show_parts([Title("Green: the command passes, so nothing was recorded", "good")])
    else:
        for result in results:
            saved = Paragraph(f"The whole report: {os.path.relpath(result.report)}")
            show_parts([*[Title(_REPEATED)] * result.repeated, *result.parts(whole=False), saved])
    return _exit_code(results)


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
        "repeated": result.repeated,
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
