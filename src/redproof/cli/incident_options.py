"""Options of the commands in which a person decides about an incident."""

import re
from pathlib import Path
from typing import Annotated

import typer

from redproof.errors import RedproofError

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


IncidentId = Annotated[
    str,
    typer.Argument(
        metavar="ID", help="The incident, or one that continues it.", autocompletion=incident_ids
    ),
]
By = Annotated[str, typer.Option("--by", metavar="NAME", help="Your name, for the journal.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the journal.")]
