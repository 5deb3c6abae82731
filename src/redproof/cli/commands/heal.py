"""`redproof heal`"""

from pathlib import Path
from typing import Annotated

import typer

from redproof.cli import from_ci, options
from redproof.cli.output import JsonFlag, wants_whole


def register(app: typer.Typer) -> None:
    app.command()(heal)


def heal(
    command: options.Command = None,
    symptom: Annotated[
        str, typer.Option(metavar="TEXT", help="What you saw, in your words, for the record.")
    ] = "",
    run: from_ci.Run = None,
    job: from_ci.Job = None,
    log: from_ci.Log = None,
    yes: from_ci.Yes = False,
    base: from_ci.Base = None,
    good: options.Good = None,
    good_freeze: options.GoodFreeze = None,
    expect: options.Expect = None,
    tries: options.Tries = None,
    budget: options.Budget = None,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    full: options.Full = None,
    as_json: JsonFlag = False,
) -> None:
    """Diagnose, record, and repair if the cause is known and small.

    A new cause stops, with a report. A repair goes on a side branch. Exits 0 if the command is
    green or was repaired, 1 on a stop, and 3 if the breaker is tripped.

    Examples:
      redproof heal -- pytest
      redproof heal --good origin/release --symptom "checkout totals are off" -- npm test
    """
    from redproof.chain import heal as chain
    from redproof.chain.catch_up import cured_stops
    from redproof.cli.handled import show_handled
    from redproof.cli.progress import progress
    from redproof.cli.sharing import shared
    from redproof.git.command import Git

    request = options.request(
        command, expect, tries, budget, timeout, jobs, good=good, good_freeze=good_freeze
    )
    git = Git.discover(Path.cwd())
    request = from_ci.with_base(git, from_ci.request(git, request, run, job, log, yes=yes), base)
    with shared(git, required=False), progress() as watcher:
        results = chain.heal(git, Path.cwd(), request, symptom, watcher)
        cured = [] if results else cured_stops(git, Path.cwd(), request.command, watcher)
    raise typer.Exit(show_handled(results, as_json=as_json, whole=wants_whole(full), cured=cured))
