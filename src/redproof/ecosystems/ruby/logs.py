"""RSpec, Minitest, RuboCop and Bundler."""

import re
from collections.abc import Iterator

from redproof.triage.finding import LINE, PATH, Finding, Readers, Rule, installer, place
from redproof.triage.log import Log

_RSPEC_TITLE = re.compile(r" {2}\d+\) (?P<test>.+)")
_RSPEC_END = re.compile(r" {2}\d+\) |\S")
_RSPEC_FRAME = re.compile(r"\s+# (?P<path>\S+?_spec\.rb):(?P<line>\d{1,9})")
_RSPEC_STACK = re.compile(r"\s+# ")
_RSPEC_RERUN = re.compile(r"rspec '?(?P<place>\S+?)'? # (?P<test>.+)")
_RSPEC_OUTSIDE = re.compile(
    r"(?:An error occurred (?:while loading (?P<path>\S+)|in an? `\S+` hook)"
    r"|While loading (?P<raised>\S+) a `raise SyntaxError` occurred, RSpec will now quit)\.$"
)
_RSPEC_OUTSIDE_END = re.compile(r"An error occurred |No examples found|Finished in ")
_RSPEC_OUTSIDE_STACK = re.compile(r"# ")


def read_rspec(log: Log) -> Iterator[Finding]:
    if not log.has("Failure/Error"):
        return
    reruns = {match["test"]: (index, match) for index, match in log.grep("rspec ", _RSPEC_RERUN)}
    for start in log.having("Failures:"):
        index = start + 1
        while title := log.first(_RSPEC_TITLE, range(index, index + 2)):
            span = range(title[0], index := log.until(title[0], _RSPEC_END, 500))
            path, line = place(log, _RSPEC_FRAME, span)
            stack = min(log.until(span.start, _RSPEC_STACK), span.stop)
            rerun = reruns.get(title[1]["test"])
            yield Finding(
                tool="rspec",
                kind="test",
                index=span.start,
                span=span,
                message=log.text(range(span.start + 1, stack)).removeprefix("Failure/Error: "),
                test=title[1]["test"],
                path=path,
                line=line,
                command=("rspec", rerun[1]["place"]) if rerun else (),
                also=(rerun[0],) if rerun else (),
            )


def read_rspec_errors(log: Log) -> Iterator[Finding]:
    """A file that does not load, or a hook of the whole suite: no example is named."""
    for index, match in log.grep(" occurred", _RSPEC_OUTSIDE):
        span = range(index, log.until(index, _RSPEC_OUTSIDE_END, 40))
        stack = min(log.until(index, _RSPEC_OUTSIDE_STACK), span.stop)
        yield Finding(
            tool="rspec",
            kind="test",
            index=index,
            span=span,
            message=log.text(range(index + 1, stack)).removeprefix("Failure/Error: "),
            path=match["path"] or match["raised"],
        )


_MINITEST_TITLE = re.compile(rf"(?P<test>[^\s#][^#]*#.+?)(?: \[{PATH}:{LINE}\])?:$")
_MINITEST_HEAD = re.compile(r"(?: +\d+\) )?(?:Failure|Error):$")
_MINITEST_FRAME = re.compile(rf"\s+{PATH}:{LINE}:in ")
_MINITEST_OWN_FRAME = re.compile(
    rf"(?=\s+\S*(?:_test|_spec|/test_\w+)\.rb:){_MINITEST_FRAME.pattern}"
)
_BLANK = re.compile(r"\s*$")


def read_minitest(log: Log) -> Iterator[Finding]:
    for index, _ in [*log.grep("Failure:", _MINITEST_HEAD), *log.grep("Error:", _MINITEST_HEAD)]:
        if title := log.first(_MINITEST_TITLE, range(index + 1, index + 2)):
            span = range(index, log.until(index, _BLANK, 40))
            stack = min(log.until(index, _MINITEST_FRAME), span.stop)
            path, line = place(log, _MINITEST_OWN_FRAME, span)
            yield Finding(
                tool="minitest",
                kind="test",
                index=title[0],
                span=span,
                message=log.text(range(index + 2, stack), 2),
                test=title[1]["test"],
                path=title[1]["path"] or path,
                line=int(title[1]["line"]) if title[1]["line"] else line,
            )


READERS = Readers(
    tests=(
        read_rspec,
        read_rspec_errors,
        read_minitest,
    ),
    checkers=(
        Rule(
            "rubocop",
            "lint",
            ".rb:",
            rf"{PATH}:{LINE}:\d+: [CWEF]: (?:\[Correctable\] )?(?P<rule>\w+/\w+): (?P<message>.*)",
            until=r"\S+:\d+:\d+: |$",
            command="rubocop {path}",
        ),
    ),
    wrappers=(
        installer(
            "bundler",
            "not ",
            r"(?:Bundler could not find compatible"
            r"|Could not find (?:gem '|\S+ in (?:any of|locally)))",
        ),
    ),
)
