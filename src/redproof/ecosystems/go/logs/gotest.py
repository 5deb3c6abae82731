"""go test, and Ginkgo."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import islice

from redproof.triage.finding import Finding, excused
from redproof.triage.log import Log

_FAIL = re.compile(r" *(?:--- FAIL:|=== FAIL: \S+) (?P<test>\S+) (?:\(re-run (?P<rerun>\d+)\) )?\(")
_RUNS = re.compile(r"DONE (\d{1,4}) runs, ")
_OUTERMOST = re.compile(r"--- FAIL: |FAIL\t")
_BOUNDARY = re.compile(r" *(?:--- (?:FAIL|PASS|SKIP)|=== [A-Z]+|(?:FAIL|PASS|ok)(?:\s|$)|DONE )")
LOGGED = re.compile(r"\s+(?P<path>[\w./-]+\.go):(?P<line>\d{1,9}):")
_PACKAGE = re.compile(r"FAIL\t(\S+)\s")
_PANIC = re.compile(r"panic: (.*?)(?: \[recovered.*\])?$")
_OPENS = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_RUNNING = re.compile(r"\s+(Test\S+) \(\d")
_SPEC = re.compile(r"  \[FAIL\] (?P<test>.*\[(?:It|BeforeEach|AfterEach)\].*)")
_SPEC_REPORT = re.compile(r"• \[FAILED\]")
_SPEC_ERROR = re.compile(r"  \[FAILED\] (?!in \[)")
_SPEC_END = re.compile(r"-{20}|  In \[")


def read_ginkgo(log: Log) -> Iterator[Finding]:
    """The summary names each spec, and a report under the same name holds its error."""
    reports = {log.text(range(i + 1, i + 2)): i for i, _ in log.grep("[FAILED]", _SPEC_REPORT)}
    for listed, match in log.grep("[FAIL] ", _SPEC):
        index, span, message = listed, range(listed, listed + 2), "failed"
        start = reports.get(match["test"], listed)
        if start < listed and (error := log.first(_SPEC_ERROR, range(start, start + 500))):
            index, end = error[0], log.until(error[0], _SPEC_END, 30)
            span = range(start if index - start < 10 else index, end + 1)
            message = log.text(range(index, end)).removeprefix("[FAILED] ")
        yield Finding(
            tool="ginkgo",
            kind="test",
            index=index,
            span=range(span.start, min(span.stop, len(log.lines))),
            message=message,
            test=match["test"],
            also=(listed,),
        )


def read(log: Log) -> Iterator[Finding]:
    failed = _own(log, list(log.grep(" FAIL: ", _FAIL)))
    if failed and (runs := list(log.grep("DONE ", _RUNS))):
        # gotestsum reruns what failed until it passes, so only its last run's failures stand.
        end, last = runs[-1][0], str(int(runs[-1][1][1]) - 1)
        standing = {match["test"] for _, match in failed if match["rerun"] == last}
        failed = [(at, match) for at, match in failed if at > end or match["test"] in standing]
        if not failed:
            yield excused("go", range(log.focused[0], end + 1))
    parents = {m["test"][: cut.start()] for _, m in failed for cut in re.finditer("/", m["test"])}
    streamed = _streamed(log, {match["test"] for _, match in failed}) if failed else {}
    packages = list(log.grep("FAIL\t", _PACKAGE))
    for index, match in failed:
        test = match["test"]
        span = _below(log, index)
        if not log.text(span[1:]):  # with -v, the output comes before the verdict
            span = streamed.get(test, span)
        if test in parents and not log.first(LOGGED, span):
            continue
        after = bisect(packages, index, key=lambda package: package[0])
        package = packages[after][1][1] if after < len(packages) else "./..."
        yield _finding(log, test, index, span, package)
    for index in log.having("panic: test timed out"):
        span = range(index, log.until(index, _BOUNDARY, 12))
        if running := log.first(_RUNNING, span):
            yield _finding(log, running[1][1], index, span, "./...")


def _below(log: Log, index: int) -> range:
    """A verdict and its test's output. What is logged at its own depth is its parent's."""
    lines, end = log.lines, log.until(index, _BOUNDARY)
    depth = _indent(lines[index])
    outer = (i for i in range(index, end) if LOGGED.match(lines[i]) and _indent(lines[i]) == depth)
    # Before Go 1.11, a test's own lines began as its verdict does, and went on with a tab.
    return range(index, next((i for i in outer if "\t" not in lines[i][: depth + 1]), end))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _own(log: Log, failed: list[tuple[int, re.Match[str]]]) -> list[tuple[int, re.Match[str]]]:
    """Only subtests are indented. Any other indented test is of a run that a test logged."""
    own = [(at, m) for at, m in failed if "/" in m["test"] or not log.lines[at].startswith(" ")]
    logged = len(own) < len(failed) and any(log.grep("FAIL", _OUTERMOST))
    return own if logged else failed


def _streamed(log: Log, tests: set[str]) -> dict[str, range]:
    """The last stretch of output of each test in a verbose run."""
    spans = {}
    for index, match in log.grep("=== ", _OPENS):
        if match[1] in tests and (end := log.until(index, _BOUNDARY, 2000)) > index + 1:
            spans[match[1]] = range(index, end)
    return spans


def _finding(log: Log, test: str, index: int, span: range, package: str) -> Finding:
    message, where = error_in(log.lines[span.start : span.stop])
    return Finding(
        tool="go",
        kind="test",
        index=index,
        span=span,
        message=message or "failed",
        test=test,
        path=where[0] if where else None,
        line=where[1] if where else None,
        command=rerun(package, test),
        printed=span,
    )


def error_in(lines: list[str]) -> tuple[str, tuple[str, int] | None]:
    """The error and its place, in a test's output below the line that names the test."""
    logged = [(at, match) for at, line in enumerate(lines) if (match := LOGGED.match(line))]
    if panic := next(filter(None, map(_PANIC.match, lines)), None):
        message, logged = panic[0].partition(" [recovered")[0], logged[:1]
    else:
        # The last thing logged is the likeliest to be the error; earlier lines may be t.Log's.
        said = filter(None, map(str.strip, lines[logged[-1][0] if logged else 1 :]))
        message = LOGGED.sub("", " " + " ".join(islice(said, 8)), count=1).strip()
    return message, (logged[-1][1]["path"], int(logged[-1][1]["line"])) if logged else None


def rerun(package: str, test: str) -> tuple[str, ...]:
    only = "/".join(f"^{re.escape(step)}$" for step in test.split("/"))
    return ("go", "test", package, "-run", only)
