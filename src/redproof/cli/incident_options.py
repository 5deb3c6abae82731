"""Options of the commands in which a person decides about an incident."""

from typing import Annotated

import typer

IncidentId = Annotated[
    str, typer.Argument(metavar="ID", help="The incident, or one that continues it.")
]
By = Annotated[str, typer.Option("--by", metavar="NAME", help="Your name, for the journal.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the journal.")]
