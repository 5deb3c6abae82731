"""From a file name to its triage: standard input, compressed logs, archives and JUnit reports."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from redproof.config import TriageSettings
from redproof.errors import BadInput
from redproof.model.triage import Triage
from redproof.triage import reader
from redproof.triage.unpack import Unpacker


def triage_file(
    path: str | Path, *, settings: TriageSettings | None = None, baseline=None
) -> Triage:
    with _open(str(path)) as file:
        member = next(Unpacker(str(path)).members(file))
        return reader.read_log(
            member.stream(), str(path), settings=settings or TriageSettings(), baseline=baseline
        )


def baseline_file(path: str | Path):
    with _open(str(path)) as file:
        return reader.read_baseline(next(Unpacker(str(path)).members(file)).stream())


@contextmanager
def _open(source: str) -> Iterator[IO[bytes]]:
    try:
        if source == "-":
            yield sys.stdin.buffer
        else:
            with Path(source).open("rb") as file:
                yield file
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}.", "Check the path.") from None
