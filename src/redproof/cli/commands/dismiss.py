"""`redproof dismiss`"""

from pathlib import Path

import typer

from redproof.cli.incident_options import By, IncidentId, Reason, person
from redproof.cli.output import JsonFlag, show_json


def register(app: typer.Typer) -> None:
    app.command()(dismiss)


def dismiss(
    incident: IncidentId = None, by: By = None, reason: Reason = "", as_json: JsonFlag = False
) -> None:
    """Close a stop that was meant, or no longer matters.

    It goes in the journal, and makes no cause known. A fix that waits for review or for its merge
    is given up too. Only a person may.

    Example: redproof dismiss 3fa2c81d --by Ada --reason "the new threshold is meant"
    """
    from redproof.chain import people
    from redproof.chain.naming import incident_meant
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git
    from redproof.report.document import safe

    git = Git.discover(Path.cwd())
    name = person(git, by)
    with shared(git), progress() as watcher:
        meant = incident_meant(git, incident, ["stop", "review", "merge"], "for a decision")
        decision = people.dismiss(git, Path.cwd(), meant, watcher, by=name, reason=reason)
    if as_json:
        show_json(decision)
    else:
        typer.echo(safe(f"Dismissed {meant}. It no longer waits, and this makes no cause known."))
