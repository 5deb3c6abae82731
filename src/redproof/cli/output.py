"""Write to the terminal. Results go to stdout; progress and errors to stderr."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated

import msgspec
import typer

from redproof.errors import RedproofError
from redproof.redact import redact, redact_fields
from redproof.report.document import Part
from redproof.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]


def at_terminal() -> bool:
    """Whether a person is there to read a question and answer it."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def wants_whole(full: bool | None) -> bool:
    """A log has no screen to fit, and may be all that is left of a CI job."""
    return not sys.stdout.isatty() if full is None else full


def show_json(value: object, *, redacted: bool = False) -> None:
    plain = msgspec.to_builtins(value)
    # ASCII-only, so that any terminal and any byte in a file name survive.
    print(json.dumps(redact_fields(plain) if redacted else plain), flush=True)


def show_parts(parts: Iterable[Part]) -> None:
    from rich.console import Console

    from redproof.report.terminal import show

    show(parts, Console(highlight=False))


def show_error(error: RedproofError) -> None:
    lines = [f"redproof: {error.problem}", error.next_step]
    print(printable(redact("\n".join(filter(None, lines)))), file=sys.stderr)
