"""`redproof mcp`"""

from importlib import util
from pathlib import Path
from typing import Annotated

import typer

from redproof.errors import BadInput

_GET_IT = "Install redproof with its `mcp` extra, or run beside it: pip install 'mcp>=2'"


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def mcp(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[FOLDER]", help="The project, if the agent starts elsewhere."),
    ] = Path(),
) -> None:
    """Serve triage, diagnose, probe, classify and memory to a coding agent, over MCP on stdio.

    None of a person's decisions is offered.

    Example: claude mcp add redproof -- redproof mcp
    """
    if not util.find_spec("mcp"):
        raise BadInput("The MCP SDK is not installed.", _GET_IT)
    if not folder.is_dir():
        raise BadInput(f"There is no folder {folder}.", "Name the project's folder, or none.")
    try:
        from redproof.agents.mcp.server import serve
    except ImportError as error:
        raise BadInput(f"The MCP SDK cannot be used: {error}.", _GET_IT) from None
    serve(folder.resolve())
