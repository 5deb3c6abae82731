"""Read one log."""

import re
from itertools import islice
from typing import BinaryIO

from redproof.config import TriageSettings
from redproof.model.triage import Failure, Line, Triage
from redproof.redact import redact
from redproof.text import one_line
from redproof.triage.baseline import Baseline, read_baseline
from redproof.triage.excerpt import MAX_LINES
from redproof.triage.finding import Finding
from redproof.triage.log import load
from redproof.triage.signature import mask, sign
from redproof.triage.tools import READERS
from redproof.triage.transient import is_transient

__all__ = ["Baseline", "read_baseline", "read_log"]

_DEFAULTS = TriageSettings()
_ERROR = re.compile(r".*\b(?:error|failed|fatal|not found)\b", re.IGNORECASE)


def read_log(
    stream: BinaryIO,
    source: str = "",
    *,
    settings: TriageSettings = _DEFAULTS,
    baseline: Baseline | None = None,
) -> Triage:
    log = load(stream)
    found = [finding for read in READERS for finding in islice(read(log), 1000)]
    found = [finding for finding in found if not finding.secondary] or found
    if not found and (last := log.first(_ERROR, range(len(log.lines))[::-1])):
        span = range(last[0], last[0] + 1)
        found = [Finding(tool="", kind="other", index=last[0], span=span, message=log.text(span))]
    failures = tuple({f.signature: f for f in map(_failure, found)}.values())
    shown = sorted({i for finding in found for i in finding.span if log.lines[i].strip()})
    return Triage(
        source=source,
        kind=found[0].kind if found else "none",
        transient=bool(found) and all(is_transient(finding.message) for finding in found),
        summary=failures[0].message if failures else "No failure found.",
        tests=tuple(dict.fromkeys(failure.test for failure in failures if failure.test)),
        excerpt=tuple(Line(log.numbers[i], redact(log.lines[i])) for i in shown[:MAX_LINES]),
        signature=sign(*sorted(failure.signature for failure in failures)),
        failures=failures,
    )


def _failure(finding: Finding) -> Failure:
    essence = mask(redact(finding.essence or finding.message))
    return Failure(
        tool=finding.tool,
        message=one_line(redact(finding.message), 500),
        signature=sign(finding.tool, finding.test or "", finding.rule or "", essence),
        test=finding.test and redact(finding.test),
        path=finding.path and redact(finding.path),
        line=finding.line,
        rule=finding.rule,
    )
