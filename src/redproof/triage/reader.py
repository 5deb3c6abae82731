"""Read one log, from its bytes to what it says."""

import re
import shlex
from functools import partial
from typing import BinaryIO

from redproof.config import TriageSettings
from redproof.model.triage import Failure, Line, Triage
from redproof.redact import redact
from redproof.text import count, one_line, printable
from redproof.triage.baseline import Baseline, read_baseline
from redproof.triage.evidence import gather
from redproof.triage.excerpt import choose
from redproof.triage.finding import Finding
from redproof.triage.log import Log, load
from redproof.triage.patterns import check_patterns, is_ignored, is_wanted
from redproof.triage.signature import mask, mask_folders, sign
from redproof.triage.steps import LogJob, read_job
from redproof.triage.transient import is_transient

__all__ = ["Baseline", "read_baseline", "read_log"]

_NO_SETTINGS = TriageSettings()
_SHOWN_CHARS = 500
_WORKSPACE = re.compile(
    r"^(?:(?:/home/runner/work|/Users/runner/work|/__w|/(?:home|Users)/travis/build)(?:/[^/]+){2}/"
    r"|[CD]:\\a(?:\\[^\\]+){2}\\)"
)
_CUT_OFF = "The log is cut off"


def read_log(
    stream: BinaryIO,
    source: str = "",
    *,
    settings: TriageSettings = _NO_SETTINGS,
    baseline: Baseline | None = None,
) -> Triage:
    check_patterns(settings)

    def discounted(line: str) -> bool:
        return (baseline is not None and line in baseline) or is_ignored(line, settings)

    log = load(stream, partial(is_wanted, settings=settings) if settings.patterns else None)
    job = read_job(log)
    evidence = gather(log, job, settings, discounted)
    failures = _failures(evidence.findings)
    shown = choose(log, job, evidence, discounted) if failures or job.cut_off else []
    return Triage(
        source=source,
        kind=failures[0].kind if failures else "other" if job.cut_off else "none",
        transient=bool(failures) and not job.cut_off and all(map(_is_transient, evidence.findings)),
        summary=_summary(log, job, failures),
        tests=tuple(dict.fromkeys(failure.test for failure in failures if failure.test)),
        excerpt=tuple(Line(log.number(index), _shown(log.lines[index])) for index in shown),
        signature=sign(*sorted({failure.signature for failure in failures})),
        failures=failures,
        reproduce=_reproduce(evidence.findings),
        cut_off=job.cut_off,
    )


def _failures(findings: list[Finding]) -> tuple[Failure, ...]:
    # Runners print a failure twice, as it happens and in their summary.
    distinct = {(f.tool, f.test, f.path, f.line, f.rule, f.message): f for f in findings}
    return tuple(map(_failure, distinct.values()))


def _failure(finding: Finding) -> Failure:
    message = redact(finding.message.strip() or "failed")
    test = finding.test and _shown(finding.test)
    path = finding.path and _shown(_WORKSPACE.sub("", finding.path))
    # A test is known by its name, anything else by its file, whose folder varies by checkout.
    subject = mask_folders(test) if test else (path or "").replace("\\", "/").rpartition("/")[2]
    essence = message if finding.essence is None else redact(finding.essence)
    return Failure(
        tool=finding.tool,
        kind=finding.kind,
        message=printable(one_line(message, _SHOWN_CHARS)),
        signature=sign(finding.tool, subject, finding.rule or "", mask(essence)),
        test=test,
        path=path,
        line=finding.line,
        rule=finding.rule and _shown(finding.rule),
    )


def _shown(text: str) -> str:
    return printable(redact(text)[:_SHOWN_CHARS].rstrip())


def _is_transient(finding: Finding) -> bool:
    if finding.transient is not None:
        return finding.transient
    return finding.kind == "test" and is_transient(finding.message)


def _summary(log: Log, job: LogJob, failures: tuple[Failure, ...]) -> str:
    if not failures:
        if job.cut_off:
            return f"{_CUT_OFF}, and shows no failure before that."
        if job.outcome == "passed":
            return "The job passed."
        return "No failure found." if any(map(str.strip, log.lines)) else "The log is empty."
    first = failures[0]
    place = first.path and (f"{first.path}:{first.line}" if first.line else first.path)
    if place and place in first.message:
        place = None
    rule = None if first.rule == "format" else first.rule
    summary = one_line(": ".join(filter(None, (first.test or place, rule, first.message))), 240)
    if len(failures) > 1:
        summary += f" (and {count(len(failures) - 1, 'more failure')})"
    return f"{_CUT_OFF}. Before that: {summary}" if job.cut_off else summary


def _reproduce(findings: list[Finding]) -> str | None:
    """The first failure's command. Its words come from the log, so each is quoted."""
    if not findings or not findings[0].command:
        return None
    first = findings[0]
    if any(name and name.startswith("-") for name in (first.test, first.path)):
        return None  # it would be taken for an option
    command = shlex.join(_WORKSPACE.sub("", word) for word in first.command)
    return command if command == _shown(command) else None
