"""NUnit's XML, in its versions 2 and 3."""

from dataclasses import dataclass, field

from redproof.model.triage import Line
from redproof.triage.reports.cases import Case, ReportFile, Status, Text
from redproof.triage.reports.source import Source
from redproof.triage.reports.xml_stream import Attributes, XmlReader

_NODES = ("test-run", "test-suite", "test-case")
_PASSED = ("Passed", "Success", "Warning", "True")
_SKIPPED = ("Skipped", "Ignored", "Inconclusive", "")


@dataclass
class _Node:
    values: Attributes
    line: int
    message: Text = field(default_factory=Text)
    stack: Text = field(default_factory=Text)
    explained: bool = False  # a failure inside it has been reported

    @property
    def status(self) -> Status:
        result = self.values.get("result", self.values.get("success", "")).partition("(")[0]
        return "passed" if result in _PASSED else "skipped" if result in _SKIPPED else "failed"


def read(source: Source) -> ReportFile | None:
    known = source.root in ("test-run", "test-results", "test-suite")
    return _Reader(source, "nunit").read() if known else None


class _Reader(XmlReader):
    def read(self) -> ReportFile:
        self._open: list[_Node] = []
        self.parse()
        return self.report

    def opened(self, tag: str, values: Attributes, line: int) -> Text | None:
        if tag in _NODES:
            self._open.append(node := _Node(values, line))
            if node.status == "failed" and not self.report.declared:
                self.report.declared = Line(line, f'result="{values.get("result", "Failed")}"')
        elif self._open and self.tags[-1] in ("failure", "reason"):
            return {"message": self._open[-1].message, "stack-trace": self._open[-1].stack}.get(tag)
        return None

    def closed(self, tag: str) -> None:
        if tag not in _NODES:
            return
        node = self._open.pop()
        failed = node.status == "failed"
        # A suite has an error of its own if its tests do not explain it, or after they ran.
        own = not node.explained or node.values.get("site") == "TearDown"
        if tag == "test-case" or (failed and own and node.message.lines()):
            self.report.add(_case(node))
            node.explained = failed
        if self._open and node.explained:
            self._open[-1].explained = True


def _case(node: _Node) -> Case:
    own = node.values.get("name", "")
    name = node.values.get("fullname") or own
    return Case(
        name=name,
        names=tuple(filter(None, (name.removesuffix(own).removesuffix("."), own))),
        status=node.status,
        line=node.line,
        message="\n".join(line.text for line in node.message.lines()),
        body=node.stack.lines(),
    )
