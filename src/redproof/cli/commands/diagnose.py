"""`redproof diagnose`"""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from redproof.cli import options
from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import Exit

if TYPE_CHECKING:
    from redproof.model.diagnosis import Diagnosis
    from redproof.model.request import Request


def register(app: typer.Typer) -> None:
    app.command()(diagnose)


def diagnose(
    command: options.Command = None,
    good: options.Good = None,
    good_freeze: options.GoodFreeze = None,
    expect: options.Expect = None,
    tries: options.Tries = None,
    budget: options.Budget = None,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove why a command fails, and record nothing.

    Exits 0 if the cause is proven or the command is green, and 1 if it is unproven.

    Examples:
      redproof diagnose -- pytest
      redproof diagnose --good v2.1 --expect KeyError -- 'make build && make test'
    """
    from redproof.cli.progress import progress
    from redproof.config import load_settings
    from redproof.diagnose import engine
    from redproof.git.command import Git

    request = options.request(
        command, expect, tries, budget, timeout, jobs, good=good, good_freeze=good_freeze
    )
    git = Git.discover(Path.cwd())
    with progress() as watcher:
        diagnosis = engine.diagnose(git, Path.cwd(), request, load_settings(git.root), watcher)
    if as_json:
        show_json(diagnosis, redacted=True)
    else:
        _show(diagnosis, request)
    raise typer.Exit(Exit.STOP if diagnosis.status == "unproven" else Exit.DONE)


def _show(diagnosis: "Diagnosis", request: "Request") -> None:
    from redproof.chain.next_steps import after_diagnosis
    from redproof.report.diagnosis import diagnosis_parts, title_of
    from redproof.report.document import Title
    from redproof.report.incident import next_parts

    every = (diagnosis, *diagnosis.others)
    for number, each in enumerate(every, 1):
        title = title_of(each)
        if diagnosis.others:
            title = Title(f"Failure {number} of {len(every)}. {title.text}", title.tone)
        show_parts([title, *diagnosis_parts(each, whole=False)])
    show_parts(next_parts(after_diagnosis(diagnosis, request)))
