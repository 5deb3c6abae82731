"""`redproof run`. Somebody waits for a green run, so what only a red one needs is imported late."""

import os
from collections.abc import Callable
from pathlib import Path

from redproof.errors import BadInput
from redproof.loop.in_place import in_place
from redproof.loop.injection import MARKER


def run(line: str, folder: Path, say: Callable[[str], None], base: str | None = None) -> int:
    """The command's exit code, or 0 if all its failures are excused. `base` has the quarantine."""
    if not line.strip():
        raise BadInput("There is no command to run.", "Give one: redproof run -- pytest")
    if os.name != "posix":
        raise BadInput("`redproof run` needs Linux, macOS or WSL.", "Run the tests without it.")
    from redproof.loop.passing_through import PassingThrough

    execute = PassingThrough()
    if MARKER in os.environ:  # a diagnosis is running it, and must see the failure as it is
        return execute(line, folder, os.environ, Path(os.devnull))
    with in_place(line, folder, execute) as done:
        if not done.exit_code or execute.was_signalled:
            return done.exit_code or 0
        from redproof.quarantine.red_run import settle

        return settle(done, base, say)
