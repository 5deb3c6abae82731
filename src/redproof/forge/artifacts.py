"""Pick the JUnit files out of a run's artifacts."""

import io
import re
from collections.abc import Iterator

from redproof.errors import BadInput
from redproof.forge.actions import Artifact
from redproof.forge.base import JUnitFile
from redproof.triage.reports.junit import is_junit
from redproof.triage.reports.source import Source
from redproof.triage.unpack import Unpacker

MAX_ARTIFACTS = 30
MAX_LIKELY_BYTES = 20 << 20
MAX_OTHER_BYTES = 1 << 20  # not worth a large download, when its name promises no test results
MAX_UNPACKED = 64 << 20

_LIKELY = re.compile(r"unit|test|report|result|surefire", re.IGNORECASE)


def worth_reading(artifacts: list[Artifact]) -> list[Artifact]:
    def fits(artifact: Artifact) -> bool:
        limit = MAX_LIKELY_BYTES if _LIKELY.search(artifact.name) else MAX_OTHER_BYTES
        return not artifact.expired and artifact.size_in_bytes <= limit

    likely_first = sorted(filter(fits, artifacts), key=lambda each: not _LIKELY.search(each.name))
    return likely_first[:MAX_ARTIFACTS]


def junit_files(artifact: str, data: bytes, room: int) -> list[JUnitFile]:
    """`data` is a zip, or one file uploaded as it is. All of its reports, or none."""
    try:
        return list(_reports(artifact, data, room))
    except BadInput:
        return []


def _reports(artifact: str, data: bytes, room: int) -> Iterator[JUnitFile]:
    for member in Unpacker(artifact).members(io.BytesIO(data)):
        wanted, kept = is_junit(Source(member, artifact)), []
        for chunk in member.chunks:
            if (room := room - len(chunk)) < 0:
                raise BadInput(f"{artifact} unpacks to too much.")
            if wanted:
                kept.append(chunk)
        if wanted:
            yield JUnitFile(artifact, member.name or artifact, b"".join(kept))
