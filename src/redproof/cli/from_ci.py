"""`--run` and `--log`: turn them into a request, show what it runs, and ask."""

import sys
from pathlib import Path

import typer
from rich.console import Console

from redproof.cli.progress import progress
from redproof.config import load_settings
from redproof.errors import BadInput, Exit
from redproof.git.command import Git
from redproof.model.request import Request
from redproof.report.document import Code, Facts, Paragraph, Part
from redproof.report.terminal import show


def from_ci(
    git: Git, asked: Request, run: str | None, job: str | None, log: str | None, *, yes: bool
) -> Request:
    """`asked` itself, if it names neither a run nor a log."""
    if run is not None and log is not None:
        raise BadInput("--run reads the job's log by itself.", "Leave out --log.")
    if job is not None and run is None:
        raise BadInput("--job names a job of a run.", "Give the run's address to --run.")
    if run is not None:
        from redproof.replay.from_run import from_run

        with progress() as watcher:
            proposal = from_run(git, run, job, asked, load_settings(git.root), watcher)
    elif log is not None:
        from redproof.replay.from_log import from_log

        proposal = from_log(git, log, asked, load_settings(git.root))
    else:
        return asked
    request = proposal.request
    if request.command != asked.command and not (request.replay and request.replay.obstacle):
        parts = _parts(request, proposal.facts, git.root)
        show(parts, Console(stderr=True, highlight=False))
    if proposal.asks and not yes:
        _ask()
    return request


def _parts(request: Request, facts: tuple[tuple[str, str], ...], root: Path) -> list[Part]:
    parts: list[Part] = [Facts(facts)] if facts else []
    if request.replay and (setup := request.applied_to(load_settings(root)).loop.setup):
        parts += [Paragraph("To set up, in a throwaway checkout:"), Code(setup, "sh")]
    parts += [Paragraph("To run, with no token:"), Code(request.command, "sh")]
    differences = request.logged.differences if request.logged else ()
    if differences:
        parts.append(Paragraph(f"What differs: {'; '.join(differences)}."))
    return parts


def _ask() -> None:
    typer.echo("\nRun this here? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        typer.echo(err=True)
        raise BadInput("Nothing was run, since nobody answered.", "Add --yes to run it unasked.")
    if answer.strip().lower() not in ("y", "yes"):
        typer.echo("Nothing was run.", err=True)
        raise typer.Exit(Exit.STOP)
