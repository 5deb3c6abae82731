"""`redproof sweep` and `redproof sync`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from redproof.cli import options
from redproof.cli.output import JsonFlag, add_to_summary, show_json, show_parts
from redproof.errors import BadInput, Exit

if TYPE_CHECKING:
    from redproof.model.sweep import Beat


def register(app: typer.Typer) -> None:
    app.command()(sweep)
    app.command()(sync)


def sweep(
    repo: options.Repository = None,
    branch: options.Branch = None,
    stage: Annotated[
        Literal["look", "prove", "record"] | None,
        typer.Option(metavar="NAME", help="One job of the workflow: look, prove or record."),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", "-f", metavar="FILE", help="What one stage hands to the next."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Look at a branch's CI once, and rank what is failing.

    One such look is a beat. With no forge, it runs `command` under [sweep]. Exits 0 whatever is
    red, 1 if the beat could not be completed, and 3 if the breaker holds it.

    Example: redproof sweep --repo octo/shop --branch main
    """
    from redproof.cli.progress import progress
    from redproof.git.command import Git
    from redproof.report.sweep import beat_parts
    from redproof.sweep.beat import beat

    if (stage is None) != (file is None):
        raise BadInput("--stage and --file go together.", "`redproof init` writes such a workflow.")
    part = (stage, file) if stage and file else None
    git = Git.discover(Path.cwd())
    with progress() as watcher:
        result = beat(git, repository=repo, branch=branch, watcher=watcher, stage=part)
    if stage != "prove":
        add_to_summary(Path(result.report).read_bytes())
    if as_json:
        show_json(result, redacted=True)
    else:
        show_parts(beat_parts(result, os.path.relpath(result.report)))
    raise typer.Exit(_exit_code(result))


def sync(as_json: JsonFlag = False) -> None:
    """Exchange state with the redproof-state branch.

    Example: redproof sync
    """
    from redproof.git.command import Git
    from redproof.memory import state_branch
    from redproof.memory.store import Memory

    memory = Memory.open(Git.discover(Path.cwd()))
    if not state_branch.is_on(memory):
        raise BadInput("There is no state branch here.", "Set `state_branch = true` under [sweep].")
    state_branch.sync(memory)
    if as_json:
        show_json({"branch": state_branch.BRANCH})
    else:
        typer.echo(f"This clone and {state_branch.BRANCH} hold the same state.")


def _exit_code(result: "Beat") -> Exit:
    if result.tripped:
        return Exit.BREAKER
    return Exit.DONE if result.stop in ("success", "quiet", "paused") else Exit.STOP
