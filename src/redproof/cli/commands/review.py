"""`redproof review`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.incident_options import By, IncidentId, Reason, person
from redproof.cli.output import JsonFlag, at_terminal
from redproof.errors import BadInput

if TYPE_CHECKING:
    from redproof.chain.handled import Handled
    from redproof.model.request import Watcher


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    incident: IncidentId = None,
    by: By = None,
    passed: Annotated[bool, typer.Option("--pass", help="The diff is sound and fixes it.")] = False,
    failed: Annotated[bool, typer.Option("--fail", help="It is not; spend the attempt.")] = False,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Give your verdict on a fix that is waiting for review. Only a person may.

    At a terminal, without a verdict, it verifies the diff, shows it and asks.

    Examples:
      redproof review
      redproof review 3fa2c81d --pass --by Grace
    """
    from redproof.chain import people
    from redproof.chain.naming import incident_meant
    from redproof.cli.deciding import decide
    from redproof.git.command import Git

    if (passed and failed) or not (passed or failed or (at_terminal() and not as_json)):
        raise BadInput("A review needs one verdict.", "Give either --pass or --fail.")
    git = Git.discover(Path.cwd())
    name = person(git, by)

    def act(watcher: "Watcher", _: bool) -> "Handled":
        meant = incident_meant(git, incident, ["review"], "for review")
        if passed or failed:
            return people.review(
                git, Path.cwd(), meant, watcher, by=name, passed=passed, reason=reason
            )
        return people.prepare_review(git, Path.cwd(), meant, watcher)

    raise typer.Exit(decide(git, act, by=name, as_json=as_json, asks=not (passed or failed)))
