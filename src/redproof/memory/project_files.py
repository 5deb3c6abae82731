"""Read and replace a project's own small files, such as its settings."""

import os
from pathlib import Path

from redproof.errors import BadInput
from redproof.memory.files import write_atomically

MAX_BYTES = 1 << 20


def read_file(root: Path, name: str) -> bytes | None:
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root.resolve()):
        raise BadInput(
            f"{name} is a link that leads out of the project.", "Replace the link with a copy."
        )
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}.", "Fix the file.") from None
    if len(data) > MAX_BYTES:
        raise BadInput(f"{name} is larger than 1 MiB.", "Check that it is the right file.")
    return data


def write_file(path: Path, data: bytes | None) -> None:
    """A link and a file's mode stay as they were. None deletes."""
    path = path.resolve()
    if data is None:
        path.unlink()
    elif path.exists():
        mode = path.stat().st_mode & 0o777
        write_atomically(path, data, mode)
        path.chmod(mode)
    else:
        write_atomically(path, data)
