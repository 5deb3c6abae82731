"""`redproof approve`"""

from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.incident_options import By, IncidentId, Reason
from redproof.cli.output import JsonFlag


def register(app: typer.Typer) -> None:
    app.command()(approve)


def approve(
    incident: IncidentId,
    by: By,
    accept_radius: Annotated[
        bool,
        typer.Option("--accept-radius", help="Also accept the blast radius in its report."),
    ] = False,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Let a stopped incident be repaired, though its cause is new.

    The fence, the breaker and an unproven cause still stop it. Only a person may.

    Example: redproof approve INC-20260301T140500Z-3fa2c81d --by Ada
    """
    from redproof.chain import people
    from redproof.cli.handled import show_handled
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git

    git = Git.discover(Path.cwd())
    with shared(git), progress() as watcher:
        result = people.approve(
            git, Path.cwd(), incident, watcher, by=by, reason=reason, accept_radius=accept_radius
        )
    raise typer.Exit(show_handled([result], as_json=as_json))
