"""`redproof learn`"""

from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.incident_options import By, IncidentId
from redproof.cli.output import JsonFlag


def register(app: typer.Typer) -> None:
    app.command()(learn)


def learn(
    incident: IncidentId,
    fix: Annotated[str, typer.Option(metavar="REV", help="The commit that holds your fix.")],
    by: By,
    as_json: JsonFlag = False,
) -> None:
    """Teach redproof your own fix, so that its cause is known.

    The fix is reviewed and verified. Exits 0 once it is learnt, and 1 if it fails or waits for
    review. Only a person may.

    Example: redproof learn INC-20260301T140500Z-3fa2c81d --fix HEAD --by Ada
    """
    from redproof.chain import people
    from redproof.cli.handled import show_handled
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git

    git = Git.discover(Path.cwd())
    with shared(git), progress() as watcher:
        result = people.learn(git, Path.cwd(), incident, watcher, fix=fix, by=by)
    raise typer.Exit(show_handled([result], as_json=as_json))
