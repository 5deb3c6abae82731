"""The file behind `--good-freeze`."""

import json
import re
from pathlib import Path

from redproof.ecosystems.packages import Versions, versions_in
from redproof.errors import BadInput
from redproof.model.request import Request
from redproof.text import decode
from redproof.triage.chunks import whole_lines
from redproof.triage.clean import clean
from redproof.triage.unpack import Unpacker

MAX_BYTES = 32 << 20
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # as when copied from a chat or an issue
_LIKE_JSON = re.compile(r'^\{\s*"', re.MULTILINE)
_ADVICE = "Give --good-freeze a green run's `pip freeze` or `npm ls --all`, lock file or log."


def green_versions(request: Request) -> Versions:
    """What is known to have been installed in a green run."""
    return read_freeze(request.good_freeze) if request.good_freeze else request.good_versions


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
    text = _FENCE.sub("", decode(bytes(data)))
    if versions := versions_in(text):
        return versions
    raise BadInput(f"{path} {_problem(text)}.", _ADVICE)


def _problem(text: str) -> str:
    if not text.strip():
        return "is empty"
    if _LIKE_JSON.search(text):
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            return f"is not valid JSON at line {error.lineno}"
        except (ValueError, RecursionError):
            return "is JSON that cannot be read"
    return "names no package with an exact version"
