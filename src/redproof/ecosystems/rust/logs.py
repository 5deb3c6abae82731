"""cargo test and nextest; rustc and clippy."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.model.triage import Kind
from redproof.triage.finding import (
    DIFF_END,
    LINE,
    PATH,
    Finding,
    Readers,
    Rule,
    formatter,
    installer,
    place,
)
from redproof.triage.log import Log

_FAILED = re.compile(
    r"\s*(?:test|\*\*\*) (?P<test>\S.*?)(?: - should panic)? (?:\.\.\.|---) FAILED"
)
_NEXTEST = re.compile(r" +(?:FAIL|SIG[A-Z]+) \[ *[\d.]+s\] (?:\(.*?\) )?\S+ (?P<test>\S+)$")
_FLAKY = re.compile(r" +FLAKY \d+/\d+ \[.* (?P<test>\S+)$")
_OUTPUT = re.compile(r"---- (?P<test>.+) stdout ----$")
_OUTPUT_END = re.compile(r"---- .+ ----$|failures:$")
_PANIC = re.compile(
    r"\s*thread '(?P<test>[^']*)'(?: \(\d+\))? panicked at (?:'(?P<message>.*)', )?"
    r"(?P<path>\S+?):(?P<line>\d{1,9}):\d+"
)
_PANIC_END = re.compile(r"\s*(?:$|note: run with|stack backtrace:|test \S+ \.\.\.|FAILED$)")
_CACHE_CRASH = re.compile(r"thread .*/compiler/rustc_\S*(?:query/plumbing|dep_graph|on_disk_cache)")
_ERROR = re.compile(r"error(?:\[(?P<rule>E\d+)\])?: (?P<message>.+)")
_ARROW = re.compile(r" *--> (?P<path>\S+?):(?P<line>\d{1,9}):\d+")
_ERROR_END = re.compile(r"$|error|warning")
_LABEL = re.compile(r" *\|[ |_-]*\^+ (\S.*)")
_LINT = re.compile(r".*(?:rust-clippy/\S+#(\w+)|`-D ([\w:-]+)` implied|#\[deny\(([\w:]+)\))")


def read_tests(log: Log) -> Iterator[Finding]:
    named = {
        m["test"]: i for i, m in [*log.grep(" FAILED", _FAILED), *log.grep("FAIL [", _NEXTEST)]
    }
    for _, match in log.grep(" FLAKY ", _FLAKY) if named else ():
        named.pop(match["test"], None)
    if not (named or log.has(" result: FAILED")):
        return
    outputs = {
        match["test"]: range(index, log.until(index, _OUTPUT_END, 2000))
        for index, match in log.grep(" stdout ----", _OUTPUT)
    }
    panics = {match["test"]: index for index, match in log.grep("panicked at", _PANIC)}
    for test in named or ({} if log.has(" FLAKY ") else outputs):  # -q prints no line for each test
        span = outputs.get(test) or range(start := panics.get(test, named.get(test, 0)), start + 1)
        index, message = span.start, log.text(span[1:], 3)
        if panic := log.first(_PANIC, span[::-1]):
            index = panic[0]
            end = log.until(index, _PANIC_END, 30)
            message = panic[1]["message"] or log.text(range(index + 1, end))
            span = range(span.start, max(span.stop, end))
        path, line = place(log, _PANIC, range(index, index + 1))
        doctest = re.fullmatch(r"(.+) \(line \d+\)", test)
        yield Finding(
            tool="cargo",
            kind="test",
            index=index,
            span=span,
            message=message or "failed",
            test=doctest[1] if doctest else test,
            path=path,
            line=line,
            command=("cargo", "test", "--doc")
            if doctest
            else ("cargo", "test", test, "--", "--exact"),
            also=(named[test],) if test in named else (),
        )


def read_damaged_cache(log: Log) -> Iterator[Finding]:
    """rustc crashes on what an earlier build left in its incremental cache, and then drops it."""
    for index, _ in islice(log.grep("panicked at", _CACHE_CRASH), 1):
        yield Finding(
            tool="rustc",
            kind="infrastructure",
            index=index,
            span=range(index, index + 1),
            message="The compiler crashed on its incremental cache",
            transient=True,
        )


def read_errors(log: Log) -> Iterator[Finding]:
    for index, match in log.grep("error", _ERROR):
        path, line = place(log, _ARROW, range(index + 1, index + 3))
        if not path or path.endswith((".py", ".pyi")):
            continue
        span = range(index, log.until(index, _ERROR_END, 60))
        lint, label = log.first(_LINT, span), log.first(_LABEL, span)
        rule = match["rule"] or (lint and next(filter(None, lint[1].groups())))
        clippy = lint and "clippy" in lint[1][0]
        kind: Kind = "lint" if lint else "build"
        yield Finding(
            tool="clippy" if clippy else "rustc",
            kind=kind,
            index=index,
            span=span,
            message=match["message"] + (f": {label[1][1]}" if label else ""),
            path=path,
            line=line,
            rule=rule.removeprefix("clippy::").replace("-", "_") if rule else None,
            command=("cargo", "clippy" if clippy else "check", "--all-targets"),
        )


READERS = Readers(
    tests=(read_tests,),
    checkers=(
        read_errors,
        read_damaged_cache,
        formatter(
            "rustfmt",
            "Diff in ",
            rf"Diff in {PATH}(?: at line |:){LINE}",
            "cargo fmt --check",
            until=DIFF_END,
        ),
    ),
    wrappers=(
        installer(
            "cargo",
            "error: ",
            r"error: (?:failed to (?:select a version|get `|download|load source|fetch)"
            r"|no matching package"
            r"|the lock file .* needs|package `.*` cannot be built|\d+ vulnerabilit\w+ found)",
            r"(?!\s|$|Caused by)",
        ),
        Rule(
            "cargo",
            "build",
            "error: ",
            r"error: (?:could not compile|linking with|failed to run cus)",
        ),
    ),
)
