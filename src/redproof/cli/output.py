"""Write to the terminal. Results go to stdout; progress and errors to stderr."""

import sys
from typing import Annotated

import msgspec
import typer

from redproof.errors import RedproofError
from redproof.redact import redact
from redproof.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]


def show_json(value: object) -> None:
    import json

    # ASCII-only, so that any terminal and any byte in a file name survive.
    print(json.dumps(msgspec.to_builtins(value)), flush=True)


def show_error(error: RedproofError) -> None:
    lines = [f"redproof: {error.problem}", error.next_step]
    print(printable(redact("\n".join(filter(None, lines)))), file=sys.stderr)
