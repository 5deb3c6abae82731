"""`redproof triage`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.output import JsonFlag, show_error, show_json
from redproof.errors import BadInput, Exit, RedproofError

if TYPE_CHECKING:
    from redproof.model.triage import Triage


def register(app: typer.Typer) -> None:
    app.command()(triage)


def triage(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Logs or test reports, packed or not, or a CI run's address; - is stdin.",
        ),
    ],
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="The log of a run that passed: discount what it also prints."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Read CI logs: what failed, and whether a rerun would help.

    Examples:
      redproof triage job.log
      gh run view --log-failed | redproof triage -
    """
    from redproof.config import load_settings
    from redproof.replay.reading import for_a_person, triage_source
    from redproof.triage.sources import baseline_file

    if [*files, baseline].count("-") > 1:
        raise BadInput("Standard input can be read only once.", "Save one of the logs to a file.")
    settings = load_settings(_project_root())
    green = None if baseline is None else baseline_file(baseline)
    code = Exit.DONE
    for place, name in enumerate(files):
        try:
            answer = triage_source(name, settings, green)
        except RedproofError as error:
            show_error(error)
            code = max(code, error.exit_code)
            continue
        if as_json:
            show_json(answer)
        else:
            _show(for_a_person(answer), first=not place)
    raise typer.Exit(code)


def _project_root() -> Path:
    """Found without git, which triage does not need."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _show(answer: "Triage", first: bool) -> None:
    from rich.console import Console

    from redproof.report.triage import triage_view

    console = Console(soft_wrap=True, highlight=False)
    view = triage_view(answer)
    view.plain = view.plain.encode(console.encoding, "replace").decode(console.encoding)
    if not first:
        console.print()
    console.print(view)
