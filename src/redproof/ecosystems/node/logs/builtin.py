"""Node's own test runner, in its TAP and spec forms, other TAP producers, and uncaught errors."""

import re
from collections.abc import Iterator

from redproof.ecosystems.node.logs.frameworks import FRAME, error_text, name_pattern
from redproof.triage.finding import Finding, excused, place
from redproof.triage.log import Log

_NOT_OK = re.compile(
    r" *not ok(?: \d+| (?=- )|$) ?(?:- )?(?P<test>.*?)"
    r"(?: ?(?<!\\)# ?(?P<note>(?i:todo|skip).*)| # .*)?$"
)
_TAP_END = re.compile(r" *(?:\.\.\.$|(?:not )?ok \d|# Subtest|1\.\.\d)")
_FIELD = re.compile(r" *(?P<key>error|name|failureType|location|message): (?P<value>.*)")
_NEXT_FIELD = re.compile(r" *(?:code|name|stack|expected|actual|operator): ")
_SPEC = re.compile(r"✖ (?P<test>.+?)(?: \([\d.]+m?s\)(?P<todo> # .*)?)?$")
_TODO = re.compile(r"(?P<indent> *)[✖⚠] .* \([\d.]+m?s\) # ")
_SPEC_PLACE = re.compile(r"test at (?P<path>.+?):(?P<line>\d{1,9}):\d+$")
_UNINDENTED = re.compile(r"\S")
_CLASS = re.compile(r"^(\w*Error)(?: \[\w+\])?: ")
_UNCAUGHT = re.compile(r"(?:# )?(?P<message>(?:Uncaught )?\w*Error(?: \[\w+\])?: .*)")
_AT = re.compile(r"(?:#| ) +at ")
_STACK_END = re.compile(r"(?!(?:#| ) +at )")


def read_tap(log: Log) -> Iterator[Finding]:
    for index, match in log.grep("not ok", _NOT_OK):
        span = range(index, log.until(index, _TAP_END))
        if match["note"]:
            yield excused("tap", range(index, min(span.stop, log.until(index, _UNINDENTED))))
            continue
        fields = _fields(log, span)
        if fields.get("failureType") == "subtestsFailed":
            continue
        test = match["test"].replace("\\#", "#").replace("\\\\", "\\") or log.lines[index].strip()
        message = fields.get("error") or fields.get("message") or log.text(span[1:], 3)
        if "failureType" not in fields:
            yield Finding(
                tool="tap", kind="test", index=index, span=span, message=message, test=test
            )
            continue
        if "name" in fields and fields["name"] != "Error":
            message = f"{fields['name']}: {message}"
        where = _SPEC_PLACE.match(f"test at {fields.get('location')}")
        yield _finding(log, span, test, message, where)


def _fields(log: Log, span: range) -> dict[str, str]:
    fields: dict[str, str] = {}
    for index in span:
        if match := _FIELD.match(log.lines[index]):
            value = match["value"]
            if value in ("|-", ">-", "|", ">"):
                value = error_text(log, range(index + 1, log.until(index, _NEXT_FIELD, 40)))
            elif value[:1] in "'\"`" and value[:1] == value[-1:]:
                value = value[1:-1]
            fields.setdefault(match["key"], value)
    return fields


def read_spec(log: Log) -> Iterator[Finding]:
    start = next(log.having("✖ failing tests:"), None)
    if start is None:
        return
    yield excused("node", range(start, start + 1))
    for index, match in log.grep("s) # ", _TODO):
        outdented = re.compile(rf" {{0,{len(match['indent'])}}}\S")
        yield excused("node", range(index, log.until(index, outdented)))
    for index, match in log.grep("✖ ", _SPEC):
        if index > start and match["test"] != "failing tests:" and not match["todo"]:
            span = range(index, log.until(index, _UNINDENTED))
            message = _CLASS.sub(r"\1: ", error_text(log, span[1:])).removeprefix("Error: ")
            where = _SPEC_PLACE.match(log.lines[index - 1])
            yield _finding(log, span, match["test"], message.strip("'"), where)


def _finding(
    log: Log, span: range, test: str, message: str, where: re.Match[str] | None
) -> Finding:
    path = where["path"] if where else None
    command: tuple[str, ...] = ("node", "--test", f"--test-name-pattern={name_pattern(test)}")
    if message == "test failed" and re.search(r"\.[cm]?[jt]s$", test):
        # The file crashed while loading. Its error is printed apart, and its name is a full path.
        crash = log.first(_UNCAUGHT, range(span.start, max(span.start - 300, -1), -1))
        message = crash[1]["message"] if crash else message
        command = ("node", "--test", test)
    return Finding(
        tool="node",
        kind="test",
        index=span.start,
        span=span,
        message=message,
        test=test,
        path=path,
        line=int(where["line"]) if where else None,
        command=command,
    )


def read_uncaught(log: Log) -> Iterator[Finding]:
    for index, match in log.grep("Error", _UNCAUGHT):
        if stack := log.first(_AT, range(index + 1, index + 12)):
            span = range(index, log.until(stack[0], _STACK_END, 30))
            path, line = place(log, FRAME, span)
            yield Finding(
                tool="node",
                kind="other",
                index=index,
                span=span,
                message=error_text(log, range(index, stack[0])) or match["message"],
                path=path,
                line=line,
            )
