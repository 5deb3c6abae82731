"""`redproof demo`"""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(
            help="A new or empty folder.  [default: a temporary one]", show_default=False
        ),
    ] = None,
) -> None:
    """Watch redproof stop, learn, repair and halt on a small repository that it makes.

    Needs only Python and git: no key and no network.

    Example: redproof demo /tmp/shop
    """
    from redproof.cli.demo.story import tell

    tell(folder)
