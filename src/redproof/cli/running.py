"""Start `redproof run`, with no import that a green run could do without."""

import os
from contextlib import suppress
from pathlib import Path

from redproof.quarantine.run import run
from redproof.shell.words import shell_line


def plain_arguments(words: list[str]) -> tuple[list[str], str | None] | None:
    """The command and the base. None leaves it to the real parser, with its help and errors."""
    match words:
        case ["--", *command]:
            return command, None
        case ["--base", base, "--", *command]:
            return command, base
        case [option, "--", *command] if option.startswith("--base="):
            return command, option.removeprefix("--base=")
    return None


def run_tests(words: list[str] | None, base: str | None = None) -> int:
    return run(shell_line(words), Path.cwd(), _say, base)


def _say(line: str) -> None:
    """A reader that has gone must not change the exit code."""
    with suppress(OSError):
        os.write(2, f"{line}\n".encode(errors="replace"))
