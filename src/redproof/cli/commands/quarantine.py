"""`redproof quarantine`"""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from redproof.cli.incident_options import By, person
from redproof.cli.output import JsonFlag, show_json, show_parts

Test = Annotated[
    str, typer.Argument(metavar="TEST", help="The test's name, or a part that no other's has.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Let a flaky test through `redproof run` until its fix is proven.\n\n"
        "Example: redproof quarantine list",
        no_args_is_help=True,
    )
    group.command()(add)
    group.command("list")(list_)
    app.add_typer(group, name="quarantine")


def add(
    test: Test,
    until: Annotated[str, typer.Option(metavar="DATE", help="Its last day, as YYYY-MM-DD.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, or where it is tracked.")],
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Quarantine a test for the errors with which it was seen to flake. Only a person may.

    Run it again to move the date, or to add an error. It counts once the file is committed.

    Example: redproof quarantine add test_drains --by Ada --until 2099-01-31 --reason "a race"
    """
    from redproof.cli.sharing import latest
    from redproof.git.command import Git
    from redproof.model.moment import utc_now
    from redproof.quarantine import add as adding
    from redproof.report.quarantine import added_parts
    from redproof.sweep.quarantine import evidence

    git = Git.discover(Path.cwd())
    owner, seen = person(git, by), evidence(latest(git))
    entry = adding.add(
        git, test, seen, by=owner, until=until, reason=reason, today=utc_now().date()
    )
    if as_json:
        show_json(entry, redacted=True)
    else:
        show_parts(added_parts(entry))


def list_(as_json: JsonFlag = False) -> None:
    """Show the quarantined tests, and the flakes that could be.

    Example: redproof quarantine list
    """
    from redproof.cli.sharing import latest
    from redproof.git.command import Git
    from redproof.model.moment import utc_now
    from redproof.report.quarantine import listing_parts
    from redproof.sweep.quarantine import listing

    git = Git.discover(Path.cwd())
    found = listing(git, latest(git), utc_now().date())
    if as_json:
        show_json(msgspec.to_builtins(found), redacted=True)
    else:
        show_parts(listing_parts(found))
