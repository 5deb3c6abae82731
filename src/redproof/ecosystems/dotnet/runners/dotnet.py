"""dotnet test, by its tallies."""

import re
from collections.abc import Sequence

from redproof.ecosystems.runner import Report, Tally, cannot_select, labelled
from redproof.shell.launchers import after

NAME = "dotnet"
select = cannot_select

_SUMMARY = re.compile(
    r"^(?:(?:Passed|Failed|Skipped)! +- Failed:|Test summary: total:).*", re.MULTILINE
)


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    passed = labelled(lines, "Passed", "succeeded")
    tally = Tally(passed, labelled(lines, "[Ff]ailed"), labelled(lines, "[Ss]kipped"))
    return Report(runner=NAME, tally=tally)


def find(words: Sequence[str]) -> int | None:
    return after(words, "dotnet") if "test" in words else None
