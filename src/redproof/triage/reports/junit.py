"""JUnit XML, in the dialects of the runners that write it."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from redproof.model.triage import Kind, Line
from redproof.text import one_line
from redproof.triage.reports.cases import MAX_KEPT, SAYS_NOTHING, Case, ReportFile, Status, Text
from redproof.triage.reports.source import Source
from redproof.triage.reports.xml_stream import Attributes, XmlReader

# Checkers that dress their findings as test cases, by how they name the case or its class.
_CHECKERS: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (re.compile(r"org\.(?:eslint|ruff|stylelint)\."), "lint"),
    (re.compile(r"mypy(?:-py\d.*)?$"), "type"),
)
# These runners fold retries into one case, so a repeated name is another test.
_NEVER_REPEATS = re.compile(r"\b(?:jest|vitest|mocha)\b|\.[cm]?[jt]sx?\b", re.IGNORECASE)
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
# Why a case is marked as skipped: it may fail (Node, Catch2), or ctest could not start it.
_MAY_FAIL = re.compile(r"todo\b|.*!(?:may|should)fail")
_NOT_STARTED = re.compile(
    r" ?(?:Unable to find executable|Required Files Missing|Fixture dependency failed"
    r"|Missing Configuration|Failed to (?:start|change working)|Insufficient resources)"
)


@dataclass
class _Suite:
    values: Attributes
    output: Text = field(default_factory=Text)
    failed: dict[tuple[str, ...], "_Record"] = field(default_factory=dict)

    @property
    def is_pytest(self) -> bool:
        return self.values.get("name") == "pytest"


@dataclass(eq=False)
class _Record:
    """One run of a case."""

    values: Attributes  # empty for an error of the suite itself
    suite: _Suite
    line: int
    problem: Attributes | None = None  # of its first failure or error
    body: Text = field(default_factory=Text)
    output: Text = field(default_factory=Text)
    skipped: Attributes | None = None
    retried: bool = False
    status: Status = "failed"


def is_junit(source: Source) -> bool:
    return source.root in ("testsuites", "testsuite", "testcase") or bool(
        source.root and source.head.lstrip().startswith("<?xml") and "<testcase" in source.head
    )


def read(source: Source) -> ReportFile | None:
    return _Reader(source, "junit").read() if is_junit(source) else None


class _Reader(XmlReader):
    def read(self) -> ReportFile:
        self._suites = [_Suite({})]
        self._open: list[_Record] = []
        # Held back until the end: a retry may replace one, and its suite's output comes last.
        self._held: dict[_Record, None] = {}
        self._declared = self._excused = 0
        self.parse()
        for record in self._open:  # left open by damage
            if record.problem is not None:
                self._end(record)
        for record in self._held:
            self.report.add(_case(record))
        # A suite's counts take in the cases that may fail, and the tries before a pass.
        excused = self._declared <= self._excused or self.report.recovered
        if excused and not self.report.not_kept:
            self.report.declared = None
        return self.report

    def opened(self, tag: str, values: Attributes, line: int) -> Text | None:
        if tag in ("testsuite", "testsuites"):
            self._suites.append(_Suite(values))
            self._note_counts(values, line)
        elif tag == "testcase":
            self._open.append(_Record(values, self._suites[-1], line))
        elif self._open:
            return self._inside(self._open[-1], tag, values, line)
        elif tag in ("failure", "error"):
            self._hold(record := _Record({}, self._suites[-1], line, values))
            return record.body
        elif tag in ("system-out", "system-err"):
            return self._suites[-1].output
        return None

    def closed(self, tag: str) -> None:
        if tag == "testcase":
            self._end(self._open.pop())
        elif tag in ("testsuite", "testsuites"):
            self._suites.pop()

    def _inside(self, record: _Record, tag: str, values: Attributes, line: int) -> Text | None:
        if tag in ("failure", "error") and record.problem is None:
            record.problem, record.line = values, line
            return record.body
        if tag == "skipped":
            record.skipped = values
        elif tag in _RETRIES:
            record.retried = True
        return record.output if tag in ("system-out", "system-err") else None

    def _end(self, record: _Record) -> None:
        record.status = _status(record)
        self._excused += record.problem is not None and record.status != "failed"
        key = tuple(record.values.get(name, "") for name in ("file", "classname", "name"))
        earlier = record.suite.failed.get(key)
        if earlier and record.status != "skipped" and self._may_be_retry(earlier):
            del self._held[earlier], record.suite.failed[key]
            record.retried = True
        if self._hold(record) and record.status == "failed":
            record.suite.failed[key] = record

    def _may_be_retry(self, earlier: _Record) -> bool:
        name = earlier.values.get("name", "")
        context = [suite.values.get("name", "") for suite in self._suites]
        context += [earlier.values.get("file", ""), *(at.text for at in earlier.body.lines())]
        return (
            bool(name and earlier.values.get("classname"))
            and not name.startswith("[")  # JUnit 5 names the rows of different methods alike
            and not earlier.suite.is_pytest  # it repeats a name after a crash, or for a teardown
            and not _NEVER_REPEATS.search("\n".join(context))
        )

    def _hold(self, record: _Record) -> bool:
        if self.report.every_case or (record.status == "failed" and len(self._held) < MAX_KEPT):
            self._held[record] = None
        elif record.status == "failed":
            self.report.leave_out(record.line)
        elif record.retried:
            self.report.add(_case(record))
        else:
            self.report.counts[record.status] += 1
        return record in self._held

    def _note_counts(self, values: Attributes, line: int) -> None:
        counts = {name: _number(values.get(name)) for name in ("failures", "errors")}
        if (total := sum(filter(None, counts.values()))) > self._declared:
            told = " ".join(f'{name}="{number}"' for name, number in counts.items() if number)
            self._declared, self.report.declared = total, self.report.declared or Line(line, told)


def _status(record: _Record) -> Status:
    stated = record.values.get("status", "").lower()
    if record.skipped is not None:
        reason = f"{record.skipped.get('type', '')} {record.skipped.get('message', '')}"
        if _MAY_FAIL.match(reason):
            return "skipped"
        if stated == "notrun" and _NOT_STARTED.match(reason):
            record.problem = record.skipped
    if record.problem is not None or stated in ("fail", "failed", "failure", "error"):
        return "failed"
    skipped = record.skipped is not None or stated in ("disabled", "notrun", "skipped")
    return "skipped" if skipped else "passed"


def _case(record: _Record) -> Case:
    values, problem = record.values, record.problem or {}
    names = (values.get("classname", ""), values.get("name", ""))
    # What its suite printed is its own only if no other failure can have printed it.
    alone = record.status == "failed" and len(record.suite.failed) < 2
    return Case(
        name=_name(record),
        names=tuple(filter(None, names)),
        status=record.status,
        file=values.get("file", ""),
        file_line=_number(values.get("line")),
        line=record.line,
        retried=record.retried,
        kind=next((kind for known, kind in _CHECKERS if any(map(known.match, names))), "test"),
        error_type=problem.get("type", ""),
        message=problem.get("message", ""),
        body=record.body.lines(),
        output=record.output.lines() or (record.suite.output.lines() if alone else []),
        place=(problem["file"], _number(problem.get("line"))) if "file" in problem else None,
    )


def _name(record: _Record) -> str:
    name = one_line(record.values.get("name", ""), 500)
    group = one_line(record.values.get("classname", ""), 500)
    if group and record.suite.is_pytest:
        parts = group.split(".")
        classes = list(takewhile(lambda part: part[:1].isupper(), parts[:0:-1]))[::-1]
        module = "/".join(parts[: len(parts) - len(classes)])
        return "::".join([f"{module}.py", *classes, name])
    if not name or not group or SAYS_NOTHING.fullmatch(group):
        return name or group
    if name == group or name.startswith((f"{group}.", f"{group} ")) or name.endswith(f" {group}"):
        return name
    if " " in group or " " in re.split(r"[(\[]", name)[0].strip():
        return f"{group} › {name}"
    return f"{group}{'::' if '::' in group + name or chr(92) in group else '.'}{name}"


def _number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[0-9]{1,9}", text.strip()) else None
