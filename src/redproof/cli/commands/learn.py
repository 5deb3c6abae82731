"""`redproof learn`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.incident_options import By, IncidentId, person
from redproof.cli.output import JsonFlag

if TYPE_CHECKING:
    from redproof.chain.handled import Handled
    from redproof.model.request import Watcher


def register(app: typer.Typer) -> None:
    app.command()(learn)


def learn(
    incident: IncidentId = None,
    fix: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Your fix. Without it, the commit that turned it green."),
    ] = None,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Teach redproof your own fix, so that its cause is known.

    The fix is reviewed and verified. Exits 0 once it is learnt, and 1 if it fails or waits for
    review. Only a person may.

    Examples:
      redproof learn
      redproof learn 3fa2c81d --fix HEAD --by Ada
    """
    from redproof.chain import people
    from redproof.chain.naming import incident_meant
    from redproof.cli.deciding import decide
    from redproof.git.command import Git

    git = Git.discover(Path.cwd())
    name = person(git, by)

    def act(watcher: "Watcher", attended: bool) -> "Handled":
        meant = incident_meant(git, incident, ["stop", "review"], "for a fix")
        return people.learn(git, Path.cwd(), meant, watcher, fix=fix, by=name, attended=attended)

    raise typer.Exit(decide(git, act, by=name, as_json=as_json))
