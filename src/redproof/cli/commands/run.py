"""`redproof run`. `cli.main` starts it without this module, where its arguments are plain."""

from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- COMMAND",
            help="Runs the tests. One word is a shell line; several are an argument list.",
            show_default=False,
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REV", help="Whose quarantine counts. Default: a pull request's base, or HEAD."
        ),
    ] = None,
) -> None:
    """Run the tests in place, and let only quarantined flakes through.

    Tests that fail are run again, and recorded. The exit code is the command's own, but 0 if the
    run was complete and every failed test is quarantined for that error and passed on a rerun.

    Example: redproof run -- pytest
    """
    from redproof.cli.running import run_tests

    raise typer.Exit(run_tests(command, base))
