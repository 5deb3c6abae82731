"""From a report's cases to triage's answer."""

import re
import shlex
from itertools import takewhile

from redproof.errors import BadInput
from redproof.model.triage import Failure, Kind, Line, Triage
from redproof.redact import redact
from redproof.text import count, one_line, printable
from redproof.triage.clean import without_escapes
from redproof.triage.reports.cases import SAYS_NOTHING, Case, ReportFile
from redproof.triage.reports.source import USE_LOG
from redproof.triage.signature import mask, sign
from redproof.triage.transient import is_staged, is_transient

_EXCERPT_LINES = 30
_REPRODUCED = 20
_MESSAGE_CHARS = 20_000
_LINES_EACH = 5  # at least, when several failures share the excerpt

_PYTEST_ID = re.compile(r"\w[\w/-]*\.py::")
_FRAME = re.compile(
    r"\s*(?:at \S|File \"|\.\.\. \d+ more|note: run with|stack backtrace|❯ |\S{1,300}\.php:\d+$)"
)
_NOISE = re.compile(r"\s*(?:=== (?:RUN|PAUSE|CONT)|--- FAIL)")
_EXCEPTION = re.compile(r"[\w.]{0,200}(?:Error|Exception)\b|.{0,200}\b(?i:error|fatal|panic):")
_PLACE = re.compile(
    r"""(?<![^\s("'])((?:[A-Za-z]:)?[^\s()"':]{1,300}\.[A-Za-z]\w{0,5})(?::|", line )(\d{1,7})\b"""
)
_FOREIGN = re.compile(
    r"node_modules|[/\\](?:site|dist)-packages|lib/python|/vendor/|/rustc/|node:|internal/"
    r"|\bat (?:org\.(?:junit|testng|hamcrest|assertj|opentest4j|scalatest)|junit|java|jdk|sun)\."
)


def answer(report: ReportFile, source: str) -> Triage:
    if not (failed := report.failed):
        return _without_failures(report, source)
    failures = [_failure(report.tool, case) for case in failed]
    first = failures[0]
    summary = one_line(f"{first.test}: {first.message}" if first.test else first.message)
    if more := len(failures) - 1 + report.not_kept:
        summary += f" (and {more} more)"
    if report.damage:
        summary += f" (the report {report.damage})"
    complete = not report.damage and not report.not_kept
    tests = tuple(dict.fromkeys(failure.test for failure in failures if failure.test))
    return Triage(
        source=source,
        kind=failed[0].kind,
        transient=complete
        and not any(case.retried for case in failed)  # it was rerun, and failed again
        and all(is_transient(failure.message) for failure in failures)
        and not any(is_staged(line.text for line in case.body) for case in failed),
        summary=summary,
        tests=tests,
        excerpt=_excerpt(failed),
        signature=sign(*sorted({failure.signature for failure in failures})),
        failures=tuple(failures),
        reproduce=_reproduce(tests, failed[0]),
        cut_off=bool(report.damage),
    )


def _without_failures(report: ReportFile, source: str) -> Triage:
    kind: Kind = "none"
    excerpt: tuple[Line, ...] = ()
    total, skipped = report.counts.total(), report.counts["skipped"]
    summary = f"No test failed in {count(total, 'run')} ({skipped} skipped)."
    if report.damage:  # the failure may be in the part that is lost
        raise BadInput(f"{source} {report.damage}, and shows no failure before that.", USE_LOG)
    if report.declared:
        kind, excerpt = "test", (Line(report.declared.line, _shown(report.declared.text)[:200]),)
        summary = f"The report says {excerpt[0].text}, and names no failing test."
    elif recovered := report.recovered:
        names = ", ".join(_shown(case.name) for case in recovered[:5])
        summary = one_line(f"No test failed; {len(recovered)} passed on a retry: {names}")
    elif not total:
        summary = "The report holds no test."
    return Triage(
        source=source,
        kind=kind,
        transient=False,
        summary=summary,
        tests=(),
        excerpt=excerpt,
        signature=sign(*(line.text for line in excerpt)),
    )


def _failure(tool: str, case: Case) -> Failure:
    message = _shown("\n".join(_error_lines(case)))
    name = _shown(case.name)
    path, line = _place(case)
    return Failure(
        tool=tool,
        message=one_line(message or _shown(case.error_type) or "failed with no message", 500),
        signature=sign(tool, mask(name), case.error_type, mask(message)),
        test=one_line(name, 500) if name and case.kind == "test" else None,
        path=_shown(path)[:500] or None,
        line=line,
        kind=case.kind,
    )


def _shown(text: str) -> str:
    return printable(redact(without_escapes(text)))


def _reproduce(tests: tuple[str, ...], first: Case) -> str | None:
    """Of JUnit's dialects, only pytest's tells both the runner and how it spells a test."""
    ids = [test for test in tests if _PYTEST_ID.match(test)]
    command = shlex.join(["pytest", *ids[:_REPRODUCED]] if ids else first.command)
    return command if command and command == _shown(command) else None


def _error_lines(case: Case) -> list[str]:
    """The error itself, without the stack or the source around it."""
    stated = without_escapes(case.message[:_MESSAGE_CHARS]).strip()
    body = [without_escapes(line.text) for line in case.body]
    if marked := [text[1:].strip() for text in body if text.startswith("E   ")]:
        body = marked
        stated = "" if "\nE   " in stated else stated  # old pytest puts the source there too
    for lines in (stated.splitlines(), body):
        if lines and lines[0].startswith("Traceback"):
            lines = [text for text in lines if _EXCEPTION.match(text)][-1:] or lines[-1:]
        lines = [t for t in lines if not SAYS_NOTHING.fullmatch(t) and not _NOISE.match(t)]
        if told := list(takewhile(lambda text: not _FRAME.match(text), lines))[:6]:
            return told
    output = [line.text for line in case.output]
    return [text for text in output if _EXCEPTION.match(text)][-1:] or stated.splitlines()[:1]


def _place(case: Case) -> tuple[str, int | None]:
    if case.place:
        return case.place
    texts = [without_escapes(line.text) for line in case.body] or case.message.split("\n")
    places = [at for text in texts if not _FOREIGN.search(text) and (at := _PLACE.search(text))]
    if places:  # Python prints the innermost frame last, the others first
        place = places[-1] if places[0][1].endswith(".py") else places[0]
        return place[1], int(place[2])
    return case.file, case.file_line


def _excerpt(cases: list[Case]) -> tuple[Line, ...]:
    room = max(_LINES_EACH, _EXCERPT_LINES // len(cases))
    shown: list[Line] = []
    for case in cases[: _EXCERPT_LINES // room]:
        body = [line for line in case.body if not _is_library_frame(line)] or case.output[-room:]
        # Together, because a private key is known only by its first line.
        texts = _shown("\n".join(line.text for line in body)).split("\n")
        body = [Line(line.line, text) for line, text in zip(body, texts, strict=False)]
        stated = _shown(case.message[:_MESSAGE_CHARS])
        title = one_line(": ".join(filter(None, [_shown(case.name), stated])), 500) or "failure"
        error_last = any(line.text.startswith(("E   ", "Traceback")) for line in body)
        shown += [Line(case.line, title), *(body[1 - room :] if error_last else body[: room - 1])]
    return tuple(sorted(shown, key=lambda line: line.line))


def _is_library_frame(line: Line) -> bool:
    return line.text.lstrip().startswith("at ") and bool(_FOREIGN.search(line.text))
