"""go test."""

import re
from bisect import bisect
from collections.abc import Iterator

from redproof.triage.finding import Finding, place
from redproof.triage.log import Log

_FAIL = re.compile(r" *(?:--- FAIL:|=== FAIL: \S+) (?P<test>\S+) (?:\(re-run \d+\) )?\(")
_BOUNDARY = re.compile(r" *(?:--- (?:FAIL|PASS|SKIP)|=== [A-Z]+|(?:FAIL|PASS|ok)(?:\s|$)|DONE )")
_LOGGED = re.compile(r"\s+(?P<path>[\w./-]+\.go):(?P<line>\d{1,9}):")
_PACKAGE = re.compile(r"FAIL\t(\S+)\s")
_PANIC = re.compile(r"panic: (.*?)(?: \[recovered.*\])?$")
_OPENS = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_RUNNING = re.compile(r"\s+(Test\S+) \(\d")


def read(log: Log) -> Iterator[Finding]:
    failed = list(log.grep(" FAIL: ", _FAIL))
    parents = {m["test"][: cut.start()] for _, m in failed for cut in re.finditer("/", m["test"])}
    streamed = _streamed(log, {match["test"] for _, match in failed}) if failed else {}
    packages = list(log.grep("FAIL\t", _PACKAGE))
    for index, match in failed:
        test = match["test"]
        span = range(index, log.until(index, _BOUNDARY))
        if not log.text(span[1:]):  # with -v, the output comes before the verdict
            span = streamed.get(test, span)
        if test in parents and not log.first(_LOGGED, span):
            continue
        after = bisect(packages, index, key=lambda package: package[0])
        package = packages[after][1][1] if after < len(packages) else "./..."
        yield _finding(log, test, index, span, package)
    for index in log.having("panic: test timed out"):
        span = range(index, log.until(index, _BOUNDARY, 12))
        if running := log.first(_RUNNING, span):
            yield _finding(log, running[1][1], index, span, "./...")


def _streamed(log: Log, tests: set[str]) -> dict[str, range]:
    """The last stretch of output of each test in a verbose run."""
    spans = {}
    for index, match in log.grep("=== ", _OPENS):
        if match[1] in tests and (end := log.until(index, _BOUNDARY, 2000)) > index + 1:
            spans[match[1]] = range(index, end)
    return spans


def _finding(log: Log, test: str, index: int, span: range, package: str) -> Finding:
    path, line = place(log, _LOGGED, span)
    if panic := log.first(_PANIC, span):
        message = panic[1][0].partition(" [recovered")[0]
    else:
        # The last thing logged is the likeliest to be the error; earlier lines may be t.Log's.
        logged = [i for i in span if _LOGGED.match(log.lines[i])] or [span.start + 1]
        path, line = place(log, _LOGGED, range(logged[-1], span.stop))
        message = _LOGGED.sub("", " " + log.text(range(logged[-1], span.stop), 8), count=1).strip()
    only = "/".join(f"^{re.escape(step)}$" for step in test.split("/"))
    return Finding(
        tool="go",
        kind="test",
        index=index,
        span=span,
        message=message or "failed",
        test=test,
        path=path,
        line=line,
        command=("go", "test", package, "-run", only),
    )
