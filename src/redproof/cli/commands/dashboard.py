"""`redproof dashboard`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.output import JsonFlag, show_json
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.model.moment import utc_now
from redproof.report.document import safe
from redproof.text import count


def register(app: typer.Typer) -> None:
    app.command()(dashboard)


def dashboard(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to write it; - is stdout. Default: .git/redproof/dashboard.html.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write one page: is main red, and what waits for you.

    It holds every incident, and makes no request.

    Example: redproof dashboard --output dashboard.html
    """
    from redproof.dashboard.page import render
    from redproof.dashboard.view import gather

    to_stdout = output == Path("-")
    if to_stdout and as_json:
        raise BadInput("--json and `--output -` both need stdout.", "Give --output a file.")
    view = gather(Git.discover(Path.cwd()), utc_now())
    data = render(view).encode()
    if to_stdout:
        sys.stdout.buffer.write(data)
        return
    # Under `.git`, the page is no uncommitted change for a later diagnosis to suspect.
    path = (output or view.memory.private / "dashboard.html").resolve()
    _write(path, data)
    incidents, waiting = len(view.items) - view.counts["unreadable"], len(view.tasks)
    if as_json:
        fields = {"output": str(path), "bytes": len(data), "incidents": incidents}
        show_json(fields | {"waiting": waiting, "branch_state": view.branch.colour})
    else:
        summary = f"{count(incidents, 'incident')}, {waiting} waiting for a person"
        typer.echo(safe(f"{view.branch.title}. {summary}.\n{path.as_uri()}"))


def _write(path: Path, data: bytes) -> None:
    from redproof.memory.files import write_atomically

    if path.is_dir():
        raise BadInput(f"{path} is a folder.", f"Name a file, such as {path / 'dashboard.html'}.")
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(data)
    else:
        write_atomically(path, data)
