"""`redproof classify`: ask the gate about a cause and a patch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.diff_file import read_diff
from redproof.cli.output import JsonFlag, show_json
from redproof.errors import BadInput, Exit
from redproof.text import printable

if TYPE_CHECKING:
    from redproof.model.gate import Decision

_EXITS = {"proceed": Exit.DONE, "stop": Exit.STOP, "halt": Exit.BREAKER}


def register(app: typer.Typer) -> None:
    app.command()(classify)


def classify(
    cause: Annotated[str, typer.Option(metavar="TEXT", help="The cause, in one sentence.")],
    diff: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A unified diff against the working tree; - is stdin."),
    ] = None,
    unproven: Annotated[
        bool, typer.Option("--unproven", help="No toggle has proven the cause.")
    ] = False,
    reasoning: Annotated[
        str, typer.Option(metavar="TEXT", help="Why you think the change is safe.")
    ] = "",
    cause_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="The cause's key, from `diagnose --json`.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask the gate whether a repair may proceed.

    It may only if its cause is known and its blast radius low. Changes none of your files.
    Exits 0 to proceed, 1 to stop, and 3 if the breaker is tripped.

    Example:
      redproof classify --cause "total() in cart.py rounds before adding tax" --diff fix.diff
    """
    from redproof.chain.classify import ask_gate
    from redproof.config import load_settings
    from redproof.fence import Fence
    from redproof.git.command import Git

    if not cause.strip():
        raise BadInput("--cause is empty.", "Name the mechanism and the surface in one sentence.")
    git = Git.discover(Path.cwd())
    Fence.of(None, [load_settings(git.root).fence])  # a wrong setting is bad input, not a decision
    decision = ask_gate(
        git,
        cause=cause,
        cause_key=cause_key,
        proven=not unproven,
        patch=None if diff is None else read_diff(diff),
        reasoning=reasoning,
    )
    if as_json:
        show_json(decision)
    else:
        print(printable(_describe(decision)))
    raise typer.Exit(_EXITS[decision.decision])


def _describe(decision: "Decision") -> str:
    lines = [
        f"{decision.decision.upper()}: {decision.classification} cause,"
        f" {decision.blast_radius} blast radius",
        decision.reason,
        "",
        f"What else changes? {decision.what_changes}",
        f"What could that trigger? {decision.what_could_trigger}",
    ]
    if decision.similar:
        lines += ["", "Similar records, which do not open the gate:"]
        lines += [f"  {other.id}  {other.cause}" for other in decision.similar]
    return "\n".join(line.replace("\n", " ") for line in lines)
