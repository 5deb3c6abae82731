"""Options of the commands in which a person decides about an incident."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.errors import BadInput, RedproofError

if TYPE_CHECKING:
    from redproof.git.command import Git

# Anyone may have written an id, and zsh evaluates what it is offered.
_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)


def incident_ids() -> list[str]:
    """For shell completion, which must stay quiet whatever is wrong."""
    from redproof.git.command import Git
    from redproof.memory.store import Memory

    try:
        ids = [incident.id for incident in Memory.open(Git.discover(Path.cwd())).incidents()]
    except (RedproofError, OSError):
        return []
    return list(filter(_PLAIN_ID.fullmatch, ids))


def person(git: "Git", given: str | None) -> str:
    """Who decides. A script must say; at a terminal it is the git user."""
    from redproof.model.journal import require_person

    if given is not None:
        return given
    require_person("make this decision")
    if not (sys.stdin and sys.stdin.isatty()):
        raise BadInput("Away from a terminal, a decision needs a name.", "Give it: --by NAME.")
    name = git.attempt("config", "user.name").stdout.decode(errors="replace").strip()
    if not (name := os.environ.get("GIT_AUTHOR_NAME") or name):
        raise BadInput("git has no user.name.", "Set one, or give your name: --by NAME.")
    return name


IncidentId = Annotated[
    str | None,
    typer.Argument(
        metavar="[ID]",
        help="The incident, or the start of its id or suffix. Not needed if only one waits.",
        autocompletion=incident_ids,
    ),
]
By = Annotated[
    str | None,
    typer.Option("--by", metavar="NAME", help="Your name. At a terminal it is the git user's."),
]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the journal.")]
