"""What a passing run prints too, and so cannot be the failure."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from redproof.triage.log import load

_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


@dataclass(frozen=True)
class Baseline:
    shapes: frozenset[str]

    def __contains__(self, line: str) -> bool:
        return _shape(line) in self.shapes


def read_baseline(stream: BinaryIO) -> Baseline:
    return Baseline(frozenset(map(_shape, set(load(stream).lines))))


def _shape(line: str) -> str:
    # Zero stays apart from other numbers: "0 failed" must not excuse "3 failed".
    return _VARYING.sub(lambda match: "0" if match[0] == "0" else "1", " ".join(line.split()))
