"""The failed tests of a runner whose report triage already reads, spelt as triage spells them."""

import io

from redproof.ecosystems.runner import Result
from redproof.triage.reader import read_log


def failed_tests(text: str, tool: str, source: str = "") -> list[Result]:
    failures = read_log(io.BytesIO(text.encode(errors="replace"))).failures
    names = dict.fromkeys(f.test for f in failures if f.test and f.tool == tool)
    return [Result((name,), "failed", source=source) for name in names]
