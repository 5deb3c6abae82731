"""`redproof serve`"""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli import options
from redproof.cli.extras import require_extra
from redproof.cli.output import JsonFlag, show_error, show_json
from redproof.git.command import Git
from redproof.report.document import safe
from redproof.text import one_line

if TYPE_CHECKING:
    from redproof.model.sweep import Beat

Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
]


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8765,
    every: Annotated[
        float,
        typer.Option(min=0.01, max=1440, metavar="MINUTES", help="Sweep at least this often."),
    ] = 10,
    repository: options.Repository = None,
    branch: options.Branch = None,
    as_json: JsonFlag = False,
) -> None:
    """Sweep on webhooks and by the clock, and show the dashboard.

    Webhooks must be signed with REDPROOF_WEBHOOK_SECRET. Beyond localhost, the dashboard
    needs REDPROOF_DASHBOARD_TOKEN.

    Example: redproof serve --port 8765
    """
    require_extra("serve", "starlette", "uvicorn")
    from redproof.dashboard.page import page
    from redproof.serve.app import make_app
    from redproof.serve.pace import Pace
    from redproof.serve.run import address_of, listen, serving
    from redproof.serve.sweeper import Sweeper

    git = Git.discover(Path.cwd())
    # Taken out, so that no command that a beat runs inherits them.
    secret = os.environ.pop("REDPROOF_WEBHOOK_SECRET", "").strip()
    token = os.environ.pop("REDPROOF_DASHBOARD_TOKEN", "").strip()
    pace = Pace(None, every * 60)
    on_beat = partial(show_json, redacted=True) if as_json else _show
    sweeper = Sweeper(git, pace, repository, branch, on_beat, show_error)
    app = make_app(secret, pace.wake, partial(page, git), token)
    with listen(host, port) as listener, serving(app, listener):
        url = address_of(listener)
        viewers = "for whoever has its token" if token else "for this machine only"
        webhooks = f"{url}/webhook" if secret else "off, as REDPROOF_WEBHOOK_SECRET is not set"
        print(f"Dashboard: {url}/ {viewers}\nWebhooks: {webhooks}", file=sys.stderr, flush=True)
        pace.keep(sweeper.sweep)


def _show(beat: "Beat") -> None:
    lines = [f"{beat.ts} {beat.branch}: {beat.reason}", *beat.problems, *beat.actions]
    lines += [f"new, {entry.class_}: {entry.summary}" for entry in beat.failures if entry.new]
    lines += [f"green again: {entry.summary}" for entry in beat.closed]
    print("\n  ".join(one_line(safe(line), 500) for line in lines), flush=True)
