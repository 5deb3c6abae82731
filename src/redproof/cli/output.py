"""Write to the terminal. Results go to stdout; progress and errors to stderr."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from redproof.errors import RedproofError
from redproof.redact import redact, redact_fields
from redproof.report.document import Part
from redproof.text import printable

MAX_SUMMARY_BYTES = 900_000  # GitHub drops a step's summary that is over 1 MiB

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


def add_to_summary(text: bytes) -> None:
    """Markdown, for the page of a run in Actions."""
    if not (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    if len(text) > MAX_SUMMARY_BYTES:
        text = text[:MAX_SUMMARY_BYTES].rpartition(b"\n## ")[0] + b"\nThe rest did not fit here.\n"
    try:
        with Path(summary).open("ab") as file:
            file.write(b"\n" + text)
    except OSError as error:
        show_error(RedproofError(f"The run's summary cannot be written: {error.strerror}."))


def show_error(error: RedproofError) -> None:
    lines = [f"redproof: {error.problem}", error.next_step]
    print(printable(redact("\n".join(filter(None, lines)))), file=sys.stderr)
