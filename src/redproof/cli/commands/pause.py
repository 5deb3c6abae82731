"""`redproof pause`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.incident_options import Reason
from redproof.cli.output import JsonFlag, show_json


def register(app: typer.Typer) -> None:
    app.command()(pause)


def pause(
    off: Annotated[bool, typer.Option("--off", help="Let the sweeper go on.")] = False,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the journal. Default: git's user.name.")
    ] = None,
    reason: Reason = "",
    as_json: JsonFlag = False,
) -> None:
    """Stop the sweeper, until `pause --off`.

    Examples:
      redproof pause --reason "release freeze"
      redproof pause --off
    """
    from redproof.cli.sharing import shared
    from redproof.git.command import Git
    from redproof.sweep import levels

    git = Git.discover(Path.cwd())
    # Stopping it must never wait for a flag.
    name = by or os.fsdecode(git.attempt("config", "user.name").stdout).strip() or "Somebody"
    with shared(git):
        decision = (levels.unpause if off else levels.pause)(git, by=name, reason=reason)
    if as_json:
        show_json({"paused": not off, "decision": decision})
    elif off:
        typer.echo("The sweeper goes on." if decision else "The sweeper was not paused.")
    else:
        typer.echo("The sweeper is paused, until `redproof pause --off`.")
