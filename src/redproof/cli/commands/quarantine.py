"""`redproof quarantine`"""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from redproof.cli import options
from redproof.cli.incident_options import By, person
from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import Exit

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
    group.command()(release)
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


def release(
    test: Test,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND]",
            help="Runs the test. Default: the command with which it passed on a rerun.",
            show_default=False,
        ),
    ] = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="REV", help="A commit without the fix. Default: where it flaked."),
    ] = None,
    accept_assertions: Annotated[
        bool,
        typer.Option(
            "--accept-assertions", help="You have read their changes, and none asks less."
        ),
    ] = False,
    unproven: Annotated[
        bool, typer.Option("--unproven", help="Only take the entry out, as for a deleted test.")
    ] = False,
    by: By = None,
    tries: options.Tries = None,
    budget: options.Budget = None,
    timeout: options.Timeout = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove that a quarantined test is fixed, and take its entry out.

    The fix is in the working tree. The test must keep its assertions, and runs by turns with and
    without the fix until the rates differ. Exits 1 if it stays in quarantine. Only a person may.

    Example: redproof quarantine release test_drains --by Ada
    """
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git
    from redproof.quarantine import release as releasing
    from redproof.report.quarantine import release_parts

    request = options.request(command, None, tries, budget, timeout, None)
    git = Git.discover(Path.cwd())
    name = person(git, by)
    with shared(git, required=False), progress() as watcher:
        if unproven:
            done = releasing.drop(git, test, by=name)
        else:
            done = releasing.release(
                git,
                Path.cwd(),
                test,
                request,
                watcher,
                by=name,
                before=before,
                accept_assertions=accept_assertions,
            )
    if as_json:
        show_json(done, redacted=True)
    else:
        show_parts(release_parts(done))
    raise typer.Exit(Exit.DONE if done.released else Exit.STOP)
