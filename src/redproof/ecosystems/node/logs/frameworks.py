"""jest, vitest and mocha."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.triage.finding import LINE, PATH, Finding, Rule, place
from redproof.triage.log import Log

FRAME = re.compile(
    r"\s*(?:at|❯) (?:[^(]*\(|\S+ )?(?:file://)?(?!.*node_modules|node:)"
    r"(?P<path>[^\s()]+\.\w+):(?P<line>\d{1,9}):\d+\)?$"
)
_SOURCE_OR_STACK = re.compile(r"\s*+(?:at \S|❯ |>? *\d+ ?\||Require stack:|⎯)")

_JEST_TITLE = re.compile(r" {1,4}● (?P<test>(?!Console$|Deprecation|Validation Warning)\S.*)")
_JEST_END = re.compile(r" {1,4}● | ?(?:PASS|FAIL) |\S")
_JEST_DETAILS = re.compile(r" {4}Details:$")
_JEST_FILE = re.compile(r" ?FAIL +(?:\S+ +)??(?P<path>\S+\.\w+)(?: \(.*\))?$")
_VITEST_TITLE = re.compile(
    r" FAIL +(?:\|\S+\| +|\S+  )?(?P<path>\S+\.\w+)(?: > (?P<name>.+)| \[ .* \])$"
)
_VITEST_END = re.compile(r"⎯+\[\d+/\d+\]|⎯{3}| Test Files ")
_NOT_VITEST_TITLE = re.compile(r"(?! FAIL )")
_MOCHA_COUNT = re.compile(r" +(\d{1,6}) failing$")
_MOCHA_TITLE = re.compile(r" {2,4}\d+\)(?: |$)(?P<title>.*)")
_UNINDENTED = re.compile(r"\S")


def error_text(log: Log, span: range) -> str:
    """An error's own words, which end where its code frame or its stack begins."""
    frame = log.first(_SOURCE_OR_STACK, span)
    return log.text(range(span.start, frame[0] if frame else span.stop), 12)


def name_pattern(name: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name)


def read_jest(log: Log) -> Iterator[Finding]:
    if not log.has("● "):
        return
    files = dict(log.grep("FAIL ", _JEST_FILE))
    file = None
    for index in sorted([*files, *log.having("● ")]):
        if index in files:
            file = files[index]["path"].removeprefix("./")
        elif match := _JEST_TITLE.match(log.lines[index]):
            span = range(index, log.until(index, _JEST_END))
            advises = log.text(span[1:], 1) == "Jest encountered an unexpected token"
            if advises and (details := log.first(_JEST_DETAILS, span)):
                span = range(details[0], span.stop)
            path, line = place(log, FRAME, span)
            if not (file or path):
                continue
            test = match["test"].strip()
            only: tuple[str, ...] = ("-t", name_pattern(test.replace(" › ", " ")))
            if test == "Test suite failed to run":
                test, only = file or test, ()
            yield Finding(
                tool="jest",
                kind="test",
                index=index,
                span=span,
                message=error_text(log, span[1:]),
                test=test,
                path=file or path,
                line=line if path and path.endswith(file or "") else None,
                command=("npx", "jest", *([file] if file else []), *only),
            )


def read_vitest(log: Log) -> Iterator[Finding]:
    for index, match in log.grep(" FAIL ", _VITEST_TITLE):
        body = log.until(index, _NOT_VITEST_TITLE)  # tests with the same error share one body
        span = range(index, log.until(index, _VITEST_END))
        path, line = place(log, FRAME, span)
        name, file = match["name"], match["path"]
        only = ("-t", name_pattern(name.replace(" > ", " "))) if name else ()
        yield Finding(
            tool="vitest",
            kind="test",
            index=index,
            span=span,
            message=error_text(log, range(body, span.stop)),
            test=f"{file} > {name}" if name else file,
            path=file,
            line=line if path == file else None,
            command=("npx", "vitest", "run", file, *only),
        )


def read_mocha(log: Log) -> Iterator[Finding]:
    for start, count in islice(log.grep(" failing", _MOCHA_COUNT), 1000):
        index = start
        for _ in range(int(count[1])):
            if not (found := log.first(_MOCHA_TITLE, range(index, index + 200))):
                break
            span = range(found[0], log.until(found[0], _MOCHA_TITLE))
            # A message may have unindented lines, so only those after the stack end it.
            stack = log.first(_SOURCE_OR_STACK, span) or found
            span = range(span.start, min(span.stop, log.until(stack[0], _UNINDENTED)))
            last = next((i for i in span[:12] if log.lines[i].endswith(":")), span.start)
            test = f"{found[1]['title']} {log.text(range(span.start + 1, last + 1), 12)}"
            test = test.strip().removesuffix(":")
            path, line = place(log, FRAME, span)
            yield Finding(
                tool="mocha",
                kind="test",
                index=span.start,
                span=span,
                message=error_text(log, range(last + 1, span.stop)),
                test=test,
                path=path,
                line=line,
                command=("npx", "mocha", "--fgrep", test),
            )
            index = span.stop


# jest's third-party runners keep its heading and change the rest.
FAILED_FILE = Rule(
    "jest", "test", "FAIL ", r" ?FAIL +(?P<test>\S+\.[cm]?[jt]sx?)\b", until=r" ?(?:PASS|FAIL) "
)

_PLAYWRIGHT = Rule(
    "playwright",
    "test",
    " › ",
    rf" +\d+\) (?:\[[^\]]+\] › )?{PATH}:{LINE}:\d+ › (?P<test>.+?)[ ─]*$",
    until=r" +\d+\) | +\d+ failed|\S",
    needs=" failed",
    command="npx playwright test {path}:{line}",
)
_FLAKY_COUNT = re.compile(r" +\d+ flaky$")
_UNLISTED = re.compile(r"(?! +\S.* › )")


def read_playwright(log: Log) -> Iterator[Finding]:
    """A test that passed on a retry is reported like a failure, then listed as flaky."""
    found = list(islice(_PLAYWRIGHT(log), 5000))
    flaky = {
        log.lines[index].strip(" ─")
        for start, _ in (log.grep(" flaky", _FLAKY_COUNT) if found else ())
        for index in range(start + 1, log.until(start, _UNLISTED))
    }
    return (f for f in found if log.lines[f.index].partition(") ")[2].strip(" ─") not in flaky)
