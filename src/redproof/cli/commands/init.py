"""`redproof init`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from redproof.cli import options
from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import BadInput
from redproof.git.command import Git

if TYPE_CHECKING:
    from redproof.setup.init import Done


class AgentName(StrEnum):
    claude = "claude"


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    source: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where CI gets redproof: a git address, or a wheel."),
    ] = None,
    command: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="The test command, if not your CI's.")
    ] = None,
    branch: options.Branch = None,
    forge: Annotated[
        Literal["github", "gitlab", "gitea"] | None,
        typer.Option(metavar="KIND", help="github, gitlab or gitea, if the remote does not tell."),
    ] = None,
    pull_requests: Annotated[
        bool, typer.Option("--pull-requests", help="Let the workflow open pull requests (L2).")
    ] = False,
    comments: Annotated[
        bool, typer.Option("--comments", help="Keep a comment on each failing pull request.")
    ] = False,
    free_minutes: Annotated[
        bool, typer.Option("--free-minutes", help="CI costs you nothing: sweep every ten minutes.")
    ] = False,
    agent: Annotated[
        AgentName | None,
        typer.Option(metavar="NAME", help="Set up claude's hooks, skills and MCP instead of CI."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="With --agent: take them out.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Set up the sweeper's workflow, or a coding agent. Safe to repeat: your edits are kept.

    Examples:
      redproof init
      redproof init --command pytest --comments
      redproof init --agent claude
      redproof init --agent claude --undo
    """
    from redproof.agents import install
    from redproof.setup.init import Asked, Done, initialise

    asked = Asked(forge, branch, command, source, pull_requests, comments, free_minutes)
    if undo and not agent:
        raise BadInput("--undo goes with --agent.", "To end the sweeper, delete its workflow.")
    if agent and asked != Asked():
        raise BadInput(
            "--agent sets up the agent alone.", "Give the other options in a second run."
        )
    git = Git.discover(Path.cwd())
    if agent:
        done = Done(notes=tuple((install.uninstall if undo else install.install)(git.root)))
    else:
        done = initialise(git, Path.cwd(), asked)
    if as_json:
        show_json(done, redacted=True)
    else:
        _show(done)


def _show(done: "Done") -> None:
    from redproof.report.document import Bullets, Code, Heading, Part

    parts: list[Part] = [Bullets(done.notes or ("Nothing had to change.",))]
    parts += [Heading("Next")] if done.steps else []
    for step in done.steps:
        parts += [Bullets((step.text,)), *([Code(step.snippet)] if step.snippet else [])]
    show_parts(parts)
