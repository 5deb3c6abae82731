"""Read the diff that a command was given."""

import sys
from pathlib import Path

from redproof.errors import BadInput
from redproof.text import decode


def read_diff(name: str) -> str:
    """`name` is a file, or - for stdin."""
    from redproof.code.patch import MAX_PATCH_BYTES

    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            data = file.read(2 * MAX_PATCH_BYTES + 4)
    except OSError as error:
        raise BadInput(
            f"{name} cannot be read: {error.strerror}.",
            "Save the patch with `git diff > fix.diff`.",
        ) from None
    # PowerShell saves UTF-16. Otherwise a diff holds its files' own bytes, whatever they are.
    return decode(data) if b"\0" in data[:4] else data.decode(errors="surrogateescape")
