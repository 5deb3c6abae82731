"""`--run`, `--log` and `--base`: turn them into a request, show what it runs, and ask."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.errors import BadInput, Exit

if TYPE_CHECKING:
    from redproof.config import Settings
    from redproof.git.command import Git
    from redproof.model.request import Request
    from redproof.replay.from_run import Proposal

Run = Annotated[
    str | None,
    typer.Option("--run", metavar="URL", help="Replay a failed CI run or job, by its address."),
]
Job = Annotated[
    str | None, typer.Option("--job", metavar="NAME", help="Which of that run's failed jobs.")
]
Log = Annotated[
    str | None,
    typer.Option("--log", metavar="FILE", help="A failed job's log: study the error in it."),
]
Base = Annotated[
    str | None,
    typer.Option(metavar="REV", help="Say whose each failure is: this branch's, or that base's."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Run the job's commands without asking.")]


def request(git: "Git", asked: "Request", run: Run, job: Job, log: Log, *, yes: bool) -> "Request":
    """`asked` itself, if neither a run nor a log is named."""
    if (run, job, log) == (None, None, None):
        return asked
    from redproof.cli.progress import progress
    from redproof.config import load_settings
    from redproof.replay.proposal import propose

    settings = load_settings(git.root)
    with progress() as watcher:
        proposal = propose(git, asked, settings, watcher, run=run, job=job, log=log)
    replay = proposal.request.replay
    if not (asked.command or (replay and replay.obstacle)):
        _show(proposal, settings)
    if proposal.asks and not yes:
        _ask()
    return proposal.request


def with_base(git: "Git", asked: "Request", base: Base) -> "Request":
    from msgspec.structs import replace

    from redproof.cli.progress import progress
    from redproof.diagnose.job_base import with_the_jobs_base

    with progress() as watcher:
        return with_the_jobs_base(
            git, replace(asked, base=base, base_name="") if base is not None else asked, watcher
        )


def _show(proposal: "Proposal", settings: "Settings") -> None:
    from rich.console import Console

    from redproof.report.document import Code, Facts, Paragraph, Part
    from redproof.report.terminal import show

    asked = proposal.request
    parts: list[Part] = [Facts(proposal.facts)] if proposal.facts else []
    if setup := asked.applied_to(settings).loop.setup:
        parts += [Paragraph("To set it up:"), Code(setup, "sh")]
    parts += [
        Paragraph("To run, in throwaway checkouts and with no token:"),
        Code(asked.command, "sh"),
    ]
    if (edit := asked.replay and asked.replay.edit) and edit.command != asked.command:
        parts += [Paragraph("To compare, as the job was when it passed:"), Code(edit.command, "sh")]
    if asked.logged and asked.logged.differences:
        parts.append(Paragraph(f"What differs: {'; '.join(asked.logged.differences)}."))
    show(parts, Console(stderr=True, highlight=False))


def _ask() -> None:
    typer.echo("\nRun this here? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        typer.echo(err=True)
        raise BadInput("Nothing was run, since nobody answered.", "Add --yes to run it unasked.")
    if answer.strip().lower() not in ("y", "yes"):
        typer.echo("Nothing was run.", err=True)
        raise typer.Exit(Exit.STOP)
