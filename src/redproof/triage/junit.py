"""What a JUnit XML report says."""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile

from redproof.errors import BadInput
from redproof.model.triage import Failure, Kind, Line, Triage
from redproof.redact import redact
from redproof.text import count, one_line
from redproof.triage.junit_cases import Case, Report, read_report
from redproof.triage.signature import mask, sign
from redproof.triage.transient import is_staged, is_transient
from redproof.triage.xml_text import repaired

_EXCERPT_LINES = 30
_REPRODUCED = 20
_LINES_EACH = 5  # at least, when several failures share the excerpt

# Checkers that dress their findings as test cases, by how they name the case or its class.
_CHECKERS: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (re.compile(r"org\.(?:eslint|ruff|stylelint)\."), "lint"),
    (re.compile(r"mypy(?:-py\d.*)?$"), "type"),
)
_PYTEST_ID = re.compile(r"\w[\w/-]*\.py::")
_SAYS_NOTHING = re.compile(
    r"\W*(?:(?:test|collection|assertion)? ?(?:fail(?:ed|ure)|error)|test suite failed to run"
    r"|exited with error code \d+|Traceback \(most recent call last\))?\W*",
    re.IGNORECASE,
)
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


def read_junit(head: bytes, chunks: Iterable[bytes], source: str) -> Triage:
    report = read_report(repaired(head, chunks), source)
    if not report.failed:
        return _without_failures(report, source)
    failures = [_failure(case) for case in report.failed]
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
        kind=_kind(report.failed[0]),
        transient=complete
        and not any(case.retried for case in report.failed)  # it was rerun, and failed again
        and all(is_transient(failure.message) for failure in failures)
        and not any(is_staged(line.text for line in case.body.lines()) for case in report.failed),
        summary=summary,
        tests=tests,
        excerpt=_excerpt(report.failed),
        signature=sign(*sorted({failure.signature for failure in failures})),
        failures=tuple(failures),
        reproduce=_reproduce(tests),
        cut_off=bool(report.damage),
    )


def recovered_tests(data: bytes, source: str) -> list[str]:
    """The tests in a report that failed, and passed when the runner tried them again."""
    report = read_report(repaired(data[:4096], [data]), source)
    return [redact(_name(case)) for case in report.recovered]


def _without_failures(report: Report, source: str) -> Triage:
    kind: Kind = "none"
    excerpt: tuple[Line, ...] = ()
    summary = f"No test failed in {count(report.runs, 'run')} ({report.skipped} skipped)."
    if report.damage:  # the failure may be in the part that is lost
        raise BadInput(
            f"{source} {report.damage}, and shows no failure before that.",
            "Triage the job's log instead.",
        )
    if report.recovered:
        names = ", ".join(redact(_name(case)) for case in report.recovered[:5])
        summary = one_line(f"No test failed; {len(report.recovered)} passed on a retry: {names}")
    elif report.declared:
        kind, excerpt = "test", (report.declared,)
        summary = f"The report counts {report.declared.text}, and names no failing test."
    elif not report.runs:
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


def _failure(case: Case) -> Failure:
    message = redact("\n".join(_error_lines(case)))
    error_type = (case.problem or {}).get("type", "")
    name = redact(_name(case))
    path, line = _place(case)
    return Failure(
        tool="junit",
        message=one_line(message or redact(error_type) or "failed with no message", 500),
        signature=sign("junit", mask(name), error_type, mask(message)),
        test=name if name and _kind(case) == "test" else None,
        path=path and redact(path),
        line=line,
        kind=_kind(case),
    )


def _reproduce(tests: tuple[str, ...]) -> str | None:
    """Only pytest's reports tell both the runner and how it spells a test."""
    ids = [test for test in tests if _PYTEST_ID.match(test)]
    return shlex.join(["pytest", *ids[:_REPRODUCED]]) if ids else None


def _kind(case: Case) -> Kind:
    names = (case.attributes.get("name", ""), case.attributes.get("classname", ""))
    return next((kind for pattern, kind in _CHECKERS if any(map(pattern.match, names))), "test")


def _name(case: Case) -> str:
    if not case.attributes:
        return ""
    name = one_line(case.attributes.get("name", ""), 500)
    group = one_line(case.attributes.get("classname", ""), 500)
    if group and case.suite.attributes.get("name") == "pytest":
        parts = group.split(".")
        classes = list(takewhile(lambda part: part[:1].isupper(), parts[:0:-1]))[::-1]
        module = "/".join(parts[: len(parts) - len(classes)])
        return "::".join([f"{module}.py", *classes, name])
    if not name or not group or _SAYS_NOTHING.fullmatch(group):
        return name or group
    if name == group or name.startswith((f"{group}.", f"{group} ")) or name.endswith(f" {group}"):
        return name
    if " " in group or " " in re.split(r"[(\[]", name)[0].strip():
        return f"{group} › {name}"
    return f"{group}{'::' if '::' in group + name or chr(92) in group else '.'}{name}"


def _error_lines(case: Case) -> list[str]:
    """The error itself, without the stack or the source around it."""
    stated = (case.problem or {}).get("message", "").strip()
    body = [line.text for line in case.body.lines()]
    if marked := [text[1:].strip() for text in body if text.startswith("E   ")]:
        body = marked
        stated = "" if "\nE   " in stated else stated  # old pytest puts the source there too
    for lines in (stated.splitlines(), body):
        if lines and lines[0].startswith("Traceback"):
            lines = [text for text in lines if _EXCEPTION.match(text)][-1:] or lines[-1:]
        lines = [t for t in lines if not _SAYS_NOTHING.fullmatch(t) and not _NOISE.match(t)]
        if told := list(takewhile(lambda text: not _FRAME.match(text), lines))[:6]:
            return told
    output = [line.text for line in _output(case)]
    return [text for text in output if _EXCEPTION.match(text)][-1:] or stated.splitlines()[:1]


def _output(case: Case) -> list[Line]:
    """What the case printed, or its suite if no other failure can have printed it."""
    return case.output.lines() or (case.suite.output.lines() if len(case.suite.failed) < 2 else [])


def _place(case: Case) -> tuple[str | None, int | None]:
    problem = case.problem or {}
    if "file" not in problem:
        texts = [line.text for line in case.body.lines()] or problem.get("message", "").split("\n")
        places = [at for text in texts if not _FOREIGN.search(text) and (at := _PLACE.search(text))]
        if places:  # Python prints the innermost frame last, the others first
            place = places[-1] if places[0][1].endswith(".py") else places[0]
            return place[1], int(place[2])
    told = problem if "file" in problem else case.attributes
    number = told.get("line", "")
    return told.get("file"), int(number) if re.fullmatch(r"[0-9]{1,9}", number) else None


def _excerpt(cases: list[Case]) -> tuple[Line, ...]:
    room = max(_LINES_EACH, _EXCERPT_LINES // len(cases))
    shown: list[Line] = []
    for case in cases[: _EXCERPT_LINES // room]:
        body = case.body.lines() or _output(case)[-room:]
        # Together, because a private key is known only by its first line.
        texts = redact("\n".join(line.text for line in body)).split("\n")
        body = [Line(line.line, text) for line, text in zip(body, texts, strict=False)]
        stated = redact((case.problem or {}).get("message", ""))
        title = one_line(": ".join(filter(None, [redact(_name(case)), stated])), 500) or "failure"
        error_last = any(line.text.startswith(("E   ", "Traceback")) for line in body)
        shown += [Line(case.line, title), *(body[1 - room :] if error_last else body[: room - 1])]
    return tuple(sorted(shown, key=lambda line: line.line))
