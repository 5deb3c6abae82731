"""`redproof probe`"""

import os
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from redproof.cli import options
from redproof.cli.diff_file import read_diff
from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import Exit


def register(app: typer.Typer) -> None:
    app.command()(probe)


def probe(
    command: options.Command = None,
    diff: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A diff that should turn it green; - is stdin."),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="A variable that should turn it green. Repeatable."
        ),
    ] = None,
    unset: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A variable without which it should pass. Repeatable."),
    ] = None,
    claim: Annotated[
        str, typer.Option(metavar="TEXT", help="The hypothesis in your words, for the record.")
    ] = "",
    expect: options.Expect = None,
    tries: options.Tries = None,
    budget: options.Budget = None,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    as_json: JsonFlag = False,
) -> None:
    """Test a hypothesis of your own, by switching it off and on.

    The result is recorded. Exits 0 if it is proven, and 1 if it is rejected or unproven.

    Examples:
      redproof probe --diff fix.diff -- pytest
      redproof probe --env TZ=UTC --claim 'It assumes UTC' -- npm test
    """
    from redproof.chain import probe as probing
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git
    from redproof.report.document import Paragraph

    request = options.request(command, expect, tries, budget, timeout, jobs)
    git = Git.discover(Path.cwd())
    patch = None if diff is None else read_diff(diff)
    with shared(git, required=False), progress() as watcher:
        done = probing.probe(
            git,
            Path.cwd(),
            request,
            watcher,
            patch=patch,
            env=env or (),
            unset=unset or (),
            claim=claim,
        )
    if as_json:
        added = {"result": done.result, "id": done.incident.id, "report": str(done.report)}
        show_json(msgspec.to_builtins(done.diagnosis) | added, redacted=True)
    else:
        parts = probing.probe_parts(done.result, done.incident.id, done.diagnosis, whole=False)
        show_parts([*parts, Paragraph(f"The whole report: {os.path.relpath(done.report)}")])
    raise typer.Exit(Exit.DONE if done.result == "proven" else Exit.STOP)
