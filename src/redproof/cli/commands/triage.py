"""`redproof triage`."""

from typing import Annotated

import typer

from redproof.cli.output import JsonFlag, show_error, show_json
from redproof.errors import BadInput, Exit


def register(app: typer.Typer) -> None:
    app.command()(triage)


def triage(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    baseline: Annotated[str | None, typer.Option(metavar="GREEN_LOG")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Read CI logs."""
    from redproof.triage.sources import baseline_file, triage_file

    green = baseline_file(baseline) if baseline else None
    failed = False
    for name in files:
        try:
            show_json(triage_file(name, baseline=green))
        except BadInput as error:
            show_error(error)
            failed = True
    raise typer.Exit(Exit.BAD_INPUT if failed else Exit.DONE)
