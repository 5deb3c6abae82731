"""`redproof breaker`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from redproof.cli.incident_options import By, person
from redproof.cli.output import JsonFlag, show_json
from redproof.errors import Exit
from redproof.git.command import Git
from redproof.redact import redact, redact_fields
from redproof.text import one_line, printable

if TYPE_CHECKING:
    from redproof.gate.breaker import BreakerStatus


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="See or reset the halt that three repairs in 24 hours cause.\n\n"
        "Example: redproof breaker status",
        no_args_is_help=True,
    )
    group.command()(status)
    group.command()(reset)
    app.add_typer(group, name="breaker")


def status(as_json: JsonFlag = False) -> None:
    """Count the repairs of the last 24 hours. Exits 3 if the breaker is tripped.

    Example: redproof breaker status --json
    """
    from redproof.chain.breaker import breaker_status
    from redproof.cli.sharing import latest

    _finish(breaker_status(latest(Git.discover(Path.cwd()))), as_json)


def reset(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is safe to go on.")],
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Clear the trip and count from zero. Only a person may.

    Example: redproof breaker reset --by Ada --reason "read all three repairs"
    """
    from redproof.chain.breaker import reset_breaker
    from redproof.cli.sharing import shared

    with shared(git := Git.discover(Path.cwd())) as memory:
        found = reset_breaker(memory, by=person(git, by), reason=reason)
    _finish(found, as_json)


def _finish(found: "BreakerStatus", as_json: bool) -> None:
    if as_json:
        fields = msgspec.to_builtins(found)
        del fields["newly_tripped"]
        show_json(redact_fields(fields))
    else:
        lines = [f"{'TRIPPED' if found.tripped else 'Not tripped'}. {found.reason}"]
        lines += [f"  {one_line(incident)}" for incident in found.remediations]
        if found.unreadable:
            lines.append(f"Line {found.unreadable[0]} could hide one more: redproof memory check")
        if found.tripped:
            lines.append("Read the repairs, then: redproof breaker reset --by NAME --reason TEXT")
        typer.echo(printable(redact("\n".join(lines))))
    raise typer.Exit(Exit.BREAKER if found.tripped else Exit.DONE)
