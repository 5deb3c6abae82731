"""The file behind `--good-freeze`."""

from pathlib import Path

from redproof.diagnose.dependencies.formats import versions_in
from redproof.diagnose.dependencies.versions import Versions
from redproof.errors import BadInput
from redproof.text import decode
from redproof.triage.clean import clean
from redproof.triage.encoding import whole_lines
from redproof.triage.unpack import Unpacker

MAX_BYTES = 32 << 20
_ADVICE = "Give --good-freeze a green run's `pip freeze` or `npm ls --all`, lock file or log."


def read_freeze(path: str) -> Versions:
    """Raises BadInput unless the file names at least one exact version."""
    data = bytearray()
    try:
        with Path(path).open("rb") as file:
            for member in Unpacker(path).members(file):
                for chunk in whole_lines(member.stream()):
                    data += clean(chunk)
                    if len(data) > MAX_BYTES:
                        raise BadInput(f"{path} holds more than 32 MiB.", _ADVICE)
                data += b"\n"
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.", _ADVICE) from None
    if versions := versions_in(decode(bytes(data))):
        return versions
    problem = "names no package with an exact version" if data.strip() else "is empty"
    raise BadInput(f"{path} {problem}.", _ADVICE)
