"""`redproof demo`"""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="A new or empty folder. Default: a temporary one."),
    ] = None,
) -> None:
    """Watch redproof stop, learn, repair and halt.

    It makes a small repository for that. Needs only Python and git: no key and no network.

    Example: redproof demo
    """
    from redproof.cli.demo.story import tell

    tell(folder)
