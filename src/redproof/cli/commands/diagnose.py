"""`redproof diagnose`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli import from_ci, options
from redproof.cli.output import JsonFlag, show_json, show_parts, wants_whole
from redproof.errors import Exit

if TYPE_CHECKING:
    from redproof.chain.apply import Application
    from redproof.git.command import Git
    from redproof.model.diagnosis import Diagnosis
    from redproof.model.request import Request

_REPORT = "diagnosis.md"


def register(app: typer.Typer) -> None:
    app.command()(diagnose)


def diagnose(
    command: options.Command = None,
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
    apply: Annotated[
        bool, typer.Option("--apply", help="Apply the proven patch to your working tree.")
    ] = False,
    full: options.Full = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove why a command fails, and record nothing.

    Exits 0 if the cause is proven or the command is green, and 1 if it is unproven, or if
    --apply could apply nothing.

    Examples:
      redproof diagnose -- pytest
      redproof diagnose --base main -- pytest
      redproof diagnose --apply -- pytest
      redproof diagnose --log job.log -- pytest
      redproof diagnose --good v2.1 --expect KeyError -- 'make build && make test'
    """
    from msgspec import structs, to_builtins

    from redproof.chain.apply import apply_proven
    from redproof.cli.progress import progress
    from redproof.config import load_settings
    from redproof.diagnose import engine
    from redproof.git.command import Git

    request = options.request(
        command, expect, tries, budget, timeout, jobs, good=good, good_freeze=good_freeze
    )
    git = Git.discover(Path.cwd())
    request = from_ci.with_base(git, from_ci.request(git, request, run, job, log, yes=yes), base)
    with progress() as watcher:
        asked = structs.replace(request, reuse=apply)
        diagnosis = engine.diagnose(git, Path.cwd(), asked, load_settings(git.root), watcher)
    is_red = diagnosis.status != "green"
    applied = apply_proven(git, Path.cwd(), diagnosis) if apply and is_red else None
    if as_json:
        fields = {"applied": applied.files, "not_applied": applied.problem} if applied else {}
        show_json(to_builtins(diagnosis) | fields, redacted=True)
    else:
        whole = wants_whole(full)
        _show(diagnosis, request, applied, whole=whole)
        if not whole and (is_red or diagnosis.notes):
            _offer_the_whole(git, diagnosis)
    is_stop = diagnosis.status == "unproven" or (applied and applied.problem)
    raise typer.Exit(Exit.STOP if is_stop else Exit.DONE)


def _offer_the_whole(git: "Git", diagnosis: "Diagnosis") -> None:
    from redproof.memory.store import Memory
    from redproof.report.diagnosis import findings_parts
    from redproof.report.document import Paragraph
    from redproof.report.markdown import markdown

    memory = Memory.open(git)
    try:
        memory.write_state(_REPORT, markdown(findings_parts(diagnosis, whole=True)).encode())
    except OSError:  # a repository that is read-only can still be diagnosed
        show_parts([Paragraph("For the whole report, add --full.")])
    else:
        show_parts([Paragraph(f"The whole report: {os.path.relpath(memory.private / _REPORT)}")])


def _show(
    diagnosis: "Diagnosis", request: "Request", applied: "Application | None", *, whole: bool
) -> None:
    from redproof.chain.next_steps import after_diagnosis
    from redproof.report.diagnosis import findings_parts
    from redproof.report.document import Title
    from redproof.report.incident import next_parts

    show_parts(findings_parts(diagnosis, whole=whole))
    if applied and applied.problem:
        show_parts([Title(f"Nothing was applied: {applied.problem}", "warning")])
    elif applied:
        done = Title(f"Applied to {', '.join(applied.files)}", "good")
        show_parts([done, *next_parts(applied.next_steps)])
    if not (applied and diagnosis.patch):
        show_parts(next_parts(after_diagnosis(diagnosis, request)))
