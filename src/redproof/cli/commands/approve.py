"""`redproof approve`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.incident_options import By, IncidentId, Reason, person
from redproof.cli.output import JsonFlag

if TYPE_CHECKING:
    from redproof.chain.handled import Handled
    from redproof.model.request import Watcher


def register(app: typer.Typer) -> None:
    app.command()(approve)


def approve(
    incident: IncidentId = None,
    by: By = None,
    accept_radius: Annotated[
        bool,
        typer.Option("--accept-radius", help="Also accept the blast radius in its report."),
    ] = False,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Let a stopped incident be repaired, though its cause is new.

    At a terminal, with no reviewer set, it shows the verified diff and asks for your review. The
    fence, the breaker and an unproven cause still stop it. Only a person may.

    Examples:
      redproof approve
      redproof approve 3fa2c81d --accept-radius --by Ada
    """
    from redproof.chain import people
    from redproof.chain.naming import incident_meant
    from redproof.cli.deciding import decide
    from redproof.git.command import Git

    git = Git.discover(Path.cwd())
    name = person(git, by)

    def act(watcher: "Watcher", attended: bool) -> "Handled":
        return people.approve(
            git,
            Path.cwd(),
            incident_meant(git, incident, ["stop"], "for approval"),
            watcher,
            by=name,
            reason=reason,
            accept_radius=accept_radius,
            attended=attended,
        )

    raise typer.Exit(decide(git, act, by=name, as_json=as_json))
