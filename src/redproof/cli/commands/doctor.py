"""`redproof doctor`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.output import JsonFlag, show_json, show_parts
from redproof.errors import Exit
from redproof.git.command import Git
from redproof.text import count

if TYPE_CHECKING:
    from redproof.setup.findings import Checkup


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    offline: Annotated[
        bool, typer.Option("--offline", help="Ask neither the forge nor the state branch.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say what is missing, and when the sweeper last saw a run. Exits 1 on a problem.

    Example: redproof doctor
    """
    from redproof.setup.doctor import examine

    findings = examine(Git.discover(Path.cwd()), offline=offline)
    problems = sum(finding.status == "problem" for finding in findings)
    if as_json:
        show_json({"ok": not problems, "findings": findings}, redacted=True)
    else:
        _show(findings, problems)
    raise typer.Exit(Exit.STOP if problems else Exit.DONE)


def _show(findings: list["Checkup"], problems: int) -> None:
    from redproof.report.document import Facts, Heading, Part, Title

    parts: list[Part] = [] if problems else [Title("No problems", "good")]
    heads: dict[str, Part] = {
        "problem": Title(count(problems, "problem"), "bad"),
        "note": Heading("Worth knowing"),
        "ok": Heading("In order"),
    }
    for status, head in heads.items():
        rows = tuple((f.check, f"{f.text} {f.next_step}") for f in findings if f.status == status)
        parts += [head, Facts(rows)] if rows else []
    show_parts(parts)
