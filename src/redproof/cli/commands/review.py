"""`redproof review`"""

from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.incident_options import By, IncidentId, Reason
from redproof.cli.output import JsonFlag
from redproof.errors import BadInput


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    incident: IncidentId,
    by: By,
    passed: Annotated[bool, typer.Option("--pass", help="The diff is sound and fixes it.")] = False,
    failed: Annotated[bool, typer.Option("--fail", help="It is not; spend the attempt.")] = False,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Give your verdict on a fix that is waiting for review. Only a person may.

    Example: redproof review INC-20260301T140500Z-3fa2c81d --pass --by Grace
    """
    from redproof.chain import people
    from redproof.cli.handled import show_handled
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git

    if passed == failed:
        raise BadInput("A review needs one verdict.", "Give either --pass or --fail.")
    git = Git.discover(Path.cwd())
    with shared(git), progress() as watcher:
        result = people.review(
            git, Path.cwd(), incident, watcher, by=by, passed=passed, reason=reason
        )
    raise typer.Exit(show_handled([result], as_json=as_json))
