"""The test cases in a JUnit report, streamed. Only those that failed are kept."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler

from defusedxml.expatreader import create_parser

from redproof.errors import BadInput
from redproof.model.triage import Line
from redproof.triage.xml_text import MAX_DEPTH, MAX_TAG

MAX_KEPT = 2000  # failing cases; any more are only counted
_END_LINES = 30  # kept from each end of a text
_LINE_CHARS = 500
_VALUE_CHARS = 4000

# These runners fold retries into one case, so a repeated name is another test.
_NEVER_REPEATS = re.compile(r"\b(?:jest|vitest|mocha)\b|\.[cm]?[jt]sx?\b", re.IGNORECASE)


class Text:
    """Both ends of an element's text, with the report's line numbers."""

    def __init__(self) -> None:
        self._first: list[Line] = []
        self._last: deque[Line] = deque(maxlen=_END_LINES)
        self._open, self._number = "", 0

    def add(self, number: int, content: str) -> None:
        for index, piece in enumerate(content.split("\n")):
            if index:
                self._end_line()
            if not self._open:
                self._number = number
            self._open += piece[: _LINE_CHARS - len(self._open)]

    def lines(self) -> list[Line]:
        self._end_line()
        return [*self._first, *self._last]

    def _end_line(self) -> None:
        if self._open.strip():
            line = Line(self._number, self._open.rstrip())
            (self._first if len(self._first) < _END_LINES else self._last).append(line)
        self._open = ""


@dataclass
class Suite:
    attributes: dict[str, str]
    line: int
    output: Text = field(default_factory=Text)
    failed: dict[tuple[str, ...], "Case"] = field(default_factory=dict)


@dataclass
class Case:
    attributes: dict[str, str]  # empty for an error of the suite itself
    suite: Suite
    line: int
    problem: dict[str, str] | None = None  # the attributes of its first failure or error
    body: Text = field(default_factory=Text)
    output: Text = field(default_factory=Text)
    skipped: bool = False
    retried: bool = False


@dataclass
class Report:
    runs: int = 0
    skipped: int = 0
    failed: list[Case] = field(default_factory=list)
    not_kept: int = 0
    recovered: list[Case] = field(default_factory=list)  # failed, then passed on a retry
    declared: Line | None = None  # a suite's own count of failures
    damage: str = ""


def read_report(texts: Iterable[str], source: str) -> Report:
    parser = create_parser(forbid_dtd=True)
    handler = _Handler(parser, source)
    parser.setContentHandler(handler)
    quiet = 0
    try:
        parser.feed("<reports>")  # so that `cat *.xml` is one document
        for text in texts:
            handler.active = False
            parser.feed(text)
            quiet = 0 if handler.active else quiet + len(text)
            if quiet > MAX_TAG:
                raise BadInput(f"{source} has a tag longer than 16 MiB.", "Triage the job's log.")
    except SAXParseException as error:
        handler.report.damage = f"is broken at line {error.getLineNumber()} ({error.getMessage()})"
    else:
        try:
            parser.feed("</reports>")
            parser.close()
        except SAXParseException:
            handler.report.damage = "is cut off"
    return handler.finish()


class _Handler(ContentHandler):
    def __init__(self, parser: Any, source: str) -> None:
        super().__init__()
        self.report = Report()
        self.active = False
        self._parser, self._source = parser, source
        self._suites = [Suite({}, 1)]
        self._cases: list[Case] = []
        self._texts: list[Text | None] = []  # for each open element, where its text goes
        self._failed: dict[int, Case] = {}

    def startElement(self, name: str, attrs: Any) -> None:
        self.active = True
        if len(self._texts) > MAX_DEPTH:
            raise BadInput(
                f"{self._source} is nested more than {MAX_DEPTH} deep.", "Triage the job's log."
            )
        tag, line = name.rpartition(":")[2], self._parser.getLineNumber()
        attributes = {key: value[:_VALUE_CHARS] for key, value in attrs.items()}
        text = None
        if tag in ("testsuite", "testsuites"):
            self._suites.append(Suite(attributes, line))
            self._note_counts(attributes, line)
        elif tag == "testcase":
            self._cases.append(Case(attributes, self._suites[-1], line))
        elif self._cases:
            text = self._inside_case(self._cases[-1], tag, attributes, line)
        elif tag in ("failure", "error"):
            case = Case({}, self._suites[-1], line, attributes)
            self._keep(case)
            text = case.body
        elif tag in ("system-out", "system-err"):
            text = self._suites[-1].output
        self._texts.append(text)

    def characters(self, content: str) -> None:
        self.active = True
        if self._texts and (text := self._texts[-1]):
            text.add(self._parser.getLineNumber(), content)

    def endElement(self, name: str) -> None:
        if text := self._texts.pop():
            text.add(0, "\n")
        tag = name.rpartition(":")[2]
        if tag == "testcase":
            self._end_case(self._cases.pop())
        elif tag in ("testsuite", "testsuites"):
            self._suites.pop()

    def finish(self) -> Report:
        for case in self._cases:  # left open by damage
            if case.problem is not None:
                self._end_case(case)
        self.report.failed = list(self._failed.values())
        return self.report

    def _inside_case(self, case: Case, tag: str, values: dict[str, str], line: int) -> Text | None:
        if tag in ("failure", "error") and case.problem is None:
            case.problem, case.line = values, line
            return case.body
        if tag in ("system-out", "system-err"):
            return case.output
        case.skipped |= tag == "skipped"
        case.retried |= tag in ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
        return self._texts[-1]

    def _end_case(self, case: Case) -> None:
        self.report.runs += 1
        status = case.attributes.get("status", "").lower()
        if case.problem is None and status in ("fail", "failed", "failure", "error"):
            case.problem = {}
        key = tuple(case.attributes.get(name, "") for name in ("file", "classname", "name"))
        earlier = case.suite.failed.get(key)
        if earlier and not self._may_be_retry(earlier):
            earlier = None
        if case.problem is not None:
            if earlier:
                del self._failed[id(earlier)]
                case.retried = True
            if self._keep(case):
                case.suite.failed[key] = case
        elif case.skipped or status in ("disabled", "notrun", "skipped"):
            self.report.skipped += 1
        elif earlier or case.retried:
            if earlier:
                del self._failed[id(earlier)], case.suite.failed[key]
            if len(self.report.recovered) < MAX_KEPT:
                self.report.recovered.append(case)

    def _may_be_retry(self, earlier: Case) -> bool:
        name = earlier.attributes.get("name", "")
        context = [suite.attributes.get("name", "") for suite in self._suites]
        context += [earlier.attributes.get("file", ""), *(at.text for at in earlier.body.lines())]
        return (
            bool(name and earlier.attributes.get("classname"))
            and not name.startswith("[")  # JUnit 5 names the rows of different methods alike
            and not _NEVER_REPEATS.search("\n".join(context))
        )

    def _keep(self, case: Case) -> bool:
        if len(self._failed) >= MAX_KEPT:
            self.report.not_kept += 1
            return False
        self._failed[id(case)] = case
        return True

    def _note_counts(self, attributes: dict[str, str], line: int) -> None:
        counts = [
            f'{name}="{attributes[name]}"'
            for name in ("failures", "errors")
            if re.fullmatch(r"[1-9]\d{0,9}", attributes.get(name, "").strip())
        ]
        if counts and not self.report.declared:
            self.report.declared = Line(line, " ".join(counts))
