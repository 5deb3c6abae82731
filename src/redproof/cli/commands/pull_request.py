"""`redproof annotate` and `redproof comment`: the two halves of an answer on a pull request."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli import from_ci, options
from redproof.cli.output import JsonFlag, add_to_summary, show_json, show_parts
from redproof.errors import BadInput

if TYPE_CHECKING:
    from redproof.git.command import Git
    from redproof.model.diagnosis import Diagnosis
    from redproof.report.pull_request import Annotation


def register(app: typer.Typer) -> None:
    app.command()(annotate)
    app.command()(comment)


def annotate(
    command: options.Command = None,
    base: from_ci.Base = None,
    budget: options.Budget = None,
    for_comment: Annotated[
        bool, typer.Option("--for-comment", help="Leave the result in the log for `comment`.")
    ] = False,
    code_quality: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the annotations there, for GitLab.")
    ] = None,
) -> None:
    """Diagnose inside a failing CI job, and annotate the guilty lines.

    It needs no token and records nothing. Exits 0 whatever the diagnosis finds.

    Example: redproof annotate -- pytest
    """
    import json

    from msgspec.structs import replace

    from redproof.cli.progress import progress
    from redproof.config import load_settings
    from redproof.diagnose import engine
    from redproof.diagnose.job_base import with_the_jobs_base
    from redproof.git.command import Git
    from redproof.memory.files import write_atomically
    from redproof.memory.remote import deepen, remote_name
    from redproof.model.job_result import result_line
    from redproof.report.diagnosis import findings_parts
    from redproof.report.markdown import markdown

    request = options.request(command, None, None, budget, None, None)
    request = replace(request, base=base, withhold_tokens=True)
    git = Git.discover(Path.cwd())
    with _no_runner_commands():
        with progress() as watcher:
            deepen(git, remote_name(git), git.commit("HEAD"), watcher)
            request = with_the_jobs_base(git, request, watcher)
            found = engine.diagnose(git, Path.cwd(), request, load_settings(git.root), watcher)
        show_parts(findings_parts(found, whole=True))
        if for_comment:
            print(result_line(found), flush=True)
    add_to_summary(markdown(findings_parts(found, whole=True)).encode(errors="replace"))
    notes = _annotations(git, found)
    if code_quality:
        listed = [*filter(None, (note.as_code_quality() for note in notes))]
        write_atomically(code_quality, json.dumps(listed).encode())
    else:
        print("".join(f"{note.as_command()}\n" for note in notes), end="", flush=True)


def comment(
    commit: Annotated[
        str | None, typer.Option(metavar="ID", help="Only the pull requests whose tip this is.")
    ] = None,
    repo: options.Repository = None,
    as_json: JsonFlag = False,
) -> None:
    """Keep one comment on a pull request with what `annotate` found.

    It reads the logs of the latest failed jobs, and runs none of a pull request's code.

    Example: redproof comment --repo octo/shop
    """
    from redproof.config import load_settings
    from redproof.forge.discover import find_forge
    from redproof.git.command import Git
    from redproof.sweep.comments import keep_comments

    if commit is not None and not re.fullmatch(r"[0-9a-f]{7,64}", commit):
        raise BadInput(f"{commit[:100]!r} is not a commit's id.", "Give at least seven digits.")
    git = Git.discover(Path.cwd())
    if (forge := find_forge(git, load_settings(git.root).sweep, repo)) is None:
        raise BadInput("No forge is known for this repository.", "Give --repo OWNER/NAME.")
    with closing(forge):
        done = keep_comments(forge, commit)
    if as_json:
        show_json({"pull_requests": done})
        return
    for each in done:
        said = "no comment is due" if each.comment == "none" else f"the comment was {each.comment}"
        typer.echo(f"Pull request {each.pull_request}, at {each.commit[:10]}: {said}.")
    if not done:
        typer.echo("No such pull request is open.")


@contextmanager
def _no_runner_commands() -> Iterator[None]:
    """A report quotes output, which the runner must not take for commands."""
    if not os.environ.get("GITHUB_ACTIONS"):
        yield
        return
    word = secrets.token_hex()
    print(f"::stop-commands::{word}", flush=True)
    try:
        yield
    finally:
        print(f"::{word}::", flush=True)


def _annotations(git: "Git", found: "Diagnosis") -> list["Annotation"]:
    """A job tests the merge with the base, and a forge shows a line on the branch's own tip."""
    from dataclasses import replace

    from redproof.forge.job_event import target_of
    from redproof.report.pull_request import annotations, moved_to
    from redproof.text import decode

    target, notes = target_of(os.environ), annotations(found)
    tip = target and target.own_tip and git.find_commit(target.own_tip)
    return [
        replace(note, place=moved_to(note.place, decode(git.read(tip, note.place.path) or b"")))
        if tip and note.place
        else note
        for note in notes
    ]
