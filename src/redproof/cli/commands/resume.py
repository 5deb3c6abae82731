"""`redproof resume`"""

from pathlib import Path

import typer

from redproof.cli.output import JsonFlag


def register(app: typer.Typer) -> None:
    app.command()(resume)


def resume(as_json: JsonFlag = False) -> None:
    """Finish what is due, such as a cooldown that is over.

    It also records chains that died, and retries notifications. Prints a line for each incident
    that had not ended. Exits 1 if one needs a person.

    Example: redproof resume --json
    """
    from redproof.chain import resume as chain
    from redproof.cli.handled import show_briefly
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git

    git = Git.discover(Path.cwd())
    with shared(git, required=False), progress() as watcher:
        results = chain.resume(git, Path.cwd(), watcher)
    raise typer.Exit(show_briefly(results, as_json=as_json))
