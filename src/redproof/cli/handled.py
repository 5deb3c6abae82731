"""Print where a chain stands, for `heal` and every command that answers as it does."""

import os
from collections.abc import Sequence

from redproof.chain.heal import Handled
from redproof.cli.output import show_json, show_parts
from redproof.errors import Exit
from redproof.model.incident import Record, as_record
from redproof.report.document import Paragraph, Title
from redproof.report.incident import incident_parts

_GREEN: Record = {
    "status": "green",
    "outcome": None,
    "state": "done",
    "report": None,
    "branch": None,
}


def show_handled(results: Sequence[Handled], *, as_json: bool) -> Exit:
    if as_json:
        first, *others = [_record(result) for result in results] or [_GREEN]
        show_json(first | {"others": others}, redacted=True)
    elif not results:
        show_parts([Title("Green: the command passes, so nothing was recorded", "good")])
    else:
        for result in results:
            story = (result.incident, result.diagnosis, result.decision, result.next_steps)
            saved = Paragraph(f"The whole report: {os.path.relpath(result.report)}")
            show_parts([*incident_parts(*story, whole=False), saved])
    return max(map(_exit_code, results), default=Exit.DONE)


def _record(result: Handled) -> Record:
    where = {"state": result.state, "report": str(result.report), "branch": result.branch}
    return as_record(result.incident) | where


def _exit_code(result: Handled) -> Exit:
    return Exit.BREAKER if result.incident.outcome == "breaker-tripped" else Exit.STOP
