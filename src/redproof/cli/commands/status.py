"""`redproof status`"""

from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.output import JsonFlag


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Run no loop, and say only what is stored.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say whether main is red, and what waits for you.

    First it ends the cooldowns that are due, and runs each open stop's loop on HEAD, if that has
    moved on, to find the commit that cured it. Exits 1 if the branch is red or more waits than a
    merge or a new flake, and 3 if the breaker is tripped.

    Example: redproof status
    """
    from redproof.chain.catch_up import catch_up
    from redproof.cli.overview import show_overview
    from redproof.cli.progress import progress
    from redproof.cli.sharing import latest, send
    from redproof.git.command import Git

    git = Git.discover(Path.cwd())
    memory, ended = latest(git), []
    if not no_run:
        with progress() as watcher:
            ended = catch_up(git, Path.cwd(), watcher)
    if ended:
        send(memory, required=False)
    raise typer.Exit(show_overview(git, ended, as_json=as_json))
