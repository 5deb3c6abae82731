"""`redproof hook`. It is here for `--help`: `cli.main` dispatches a bare `hook` itself."""

import typer


def register(app: typer.Typer) -> None:
    app.command()(hook)


def hook() -> None:
    """Handle one hook event of a coding agent, as JSON on stdin.

    PostToolUse classifies a fix and prints nothing. Stop asks once for what is owed.
    PreToolUse applies the fence.

    Example: redproof hook < event.json
    """
    from redproof.agents.hook import run

    run()
