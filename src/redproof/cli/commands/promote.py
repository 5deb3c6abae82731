"""`redproof promote`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.incident_options import By, Reason, person
from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import Denied

_MEANING = (
    "At L2 the sweeper repairs known, small causes, and opens pull requests. It never merges."
)


def register(app: typer.Typer) -> None:
    app.command()(promote)


def promote(
    by: By = None,
    off: Annotated[bool, typer.Option("--off", help="Go back to reports alone (L1).")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before promoting.")] = False,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Let the sweeper repair, and open pull requests (L2).

    It shows the sweeper's record, and asks. Only a person may.

    Example: redproof promote --by Ada --reason "two weeks of right reports"
    """
    from redproof.cli.sharing import shared
    from redproof.git.command import Git
    from redproof.report.document import Paragraph
    from redproof.report.sweep_record import record_parts
    from redproof.sweep import levels
    from redproof.sweep.status import status

    git = Git.discover(Path.cwd())
    by = person(git, by)
    with shared(git):
        before = status(git)
        if not off and before.level != "L2":
            levels.check_promotable(git)
            if not as_json:
                show_parts([*record_parts(before), Paragraph(_MEANING)])
            if not yes and (as_json or not sys.stdin.isatty() or not typer.confirm("Promote it?")):
                raise Denied("It stays at L1.", "To promote it without a question, add --yes.")
        decision = (levels.demote if off else levels.promote)(git, by=by, reason=reason)
    level = "L1" if off else "L2"
    if as_json:
        show_json({"level": level, "decision": decision, "beats": before.beats}, redacted=True)
    else:
        typer.echo(f"The sweeper is {'now' if decision else 'already'} at {level}.")
