"""`redproof mcp`"""

from pathlib import Path
from typing import Annotated

import typer

from redproof.cli.extras import require_extra
from redproof.errors import BadInput, how_to_install


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def mcp(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[FOLDER]", help="The project, if the agent starts elsewhere."),
    ] = Path(),
) -> None:
    """Serve tools to a coding agent, over MCP on stdio.

    They are triage, diagnose, probe, classify and memory. None of a person's decisions is offered.

    Example: claude mcp add redproof -- redproof mcp
    """
    require_extra("mcp", "mcp")
    if not folder.is_dir():
        raise BadInput(f"There is no folder {folder}.", "Name the project's folder, or none.")
    try:
        from redproof.agents.mcp.server import serve
    except ImportError as error:
        raise BadInput(f"The MCP SDK cannot be used: {error}.", how_to_install("mcp")) from None
    serve(folder.resolve())
