"""Tell a mistake on the command line as any other bad input: what is wrong, and what to do."""

import sys

import typer

from redproof.cli.help import examples
from redproof.cli.output import show_error
from redproof.errors import BadInput


def show_usage_error(error: typer.TyperException) -> None:
    message = error.format_message()
    if message.startswith("Usage:"):  # a group without a command answers with its help
        print(message, file=sys.stderr)
        return
    problem = message.replace("Value error, ", "")
    show_error(BadInput(problem if problem.endswith((".", "?")) else f"{problem}.", _advice(error)))


def _advice(error: typer.TyperException) -> str:
    context = getattr(error, "ctx", None)
    if context is None:
        return "See `redproof --help`."
    lines = [f"See `{context.command_path} --help`."]
    if not hasattr(context.command, "commands"):
        lines.insert(0, f"For example: {examples(context.command)[0]}")
    return "\n".join(lines)
