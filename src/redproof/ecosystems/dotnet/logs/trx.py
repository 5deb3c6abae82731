"""TRX, the report of `dotnet test` and Visual Studio."""

from dataclasses import dataclass, field

from redproof.model.triage import Line
from redproof.triage.reports.cases import Case, ReportFile, Status, Text
from redproof.triage.reports.source import Source
from redproof.triage.reports.xml_stream import Attributes, XmlReader

_PASSED = ("Passed", "PassedButRunAborted", "Completed", "Warning")
_SKIPPED = ("NotExecuted", "Inconclusive", "Pending")


@dataclass
class _Result:
    values: Attributes
    line: int
    texts: dict[str, Text] = field(default_factory=dict)
    inner_failed: bool = False  # a data-driven test holds a result for each row

    @property
    def status(self) -> Status:
        outcome = self.values.get("outcome", "NotExecuted")
        return "passed" if outcome in _PASSED else "skipped" if outcome in _SKIPPED else "failed"

    def lines(self, tag: str) -> list[Line]:
        return self.texts[tag].lines() if tag in self.texts else []


def read(source: Source) -> ReportFile | None:
    return _Reader(source, "trx").read() if source.root == "TestRun" else None


class _Reader(XmlReader):
    def read(self) -> ReportFile:
        self._open: list[_Result] = []
        self._results: list[_Result] = []  # named at the end, since their classes are told later
        self._run_errors: list[_Result] = []
        self._classes: dict[str, str] = {}
        self._test_id = ""
        self.parse()
        for result in self._results + [each for each in self._open if each.status == "failed"]:
            self.report.add(self._case(result))
        for error in self._run_errors if self.report.declared else ():
            # xUnit repeats each failing test as an error of the run.
            if (body := error.lines("Text")) and not body[0].text.endswith("[FAIL]"):
                self.report.add(Case(name="", status="failed", line=error.line, body=body))
        return self.report

    def opened(self, tag: str, values: Attributes, line: int) -> Text | None:
        if tag == "UnitTestResult":
            self._open.append(_Result(values, line))
        elif tag == "UnitTest":
            self._test_id = values.get("id", "")
        elif tag == "TestMethod":
            self._classes[self._test_id] = values.get("className", "").partition(",")[0]
        elif tag == "ResultSummary" and values.get("outcome") not in _PASSED:
            self.report.declared = Line(line, f'outcome="{values.get("outcome", "")}"')
        elif tag == "RunInfo" and values.get("outcome") == "Error":
            self._run_errors.append(_Result(values, line))
        elif tag == "Text" and self._run_errors and not self._run_errors[-1].texts:
            return self._run_errors[-1].texts.setdefault(tag, Text())
        elif tag in ("Message", "StackTrace", "StdOut") and self._open:
            result = self._open[-1]
            return result.texts.setdefault(tag, Text()) if result.status == "failed" else None
        return None

    def closed(self, tag: str) -> None:
        if tag == "UnitTestResult":
            self._results.append(result := self._open.pop())
            if self._open and result.status == "failed":
                self._open[-1].inner_failed = True

    def _case(self, result: _Result) -> Case:
        name = result.values.get("testName", "")
        owner = self._classes.get(result.values.get("testId", ""), "")
        own = name.removeprefix(f"{owner}.")
        return Case(
            name=f"{owner}.{own}" if owner else name,
            names=(owner, own) if owner else (name,),
            status=result.status,
            line=result.line,
            group=result.inner_failed,
            message="\n".join(line.text for line in result.lines("Message")),
            body=result.lines("StackTrace"),
            output=result.lines("StdOut"),
        )
