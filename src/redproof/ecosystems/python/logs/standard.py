"""unittest, and Python's bare tracebacks."""

import re
from collections.abc import Iterator
from itertools import islice

from redproof.triage.finding import Finding
from redproof.triage.log import Log

_HEADER = re.compile(
    r"(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: "
    r"(?P<name>\S+)(?: \((?P<owner>[\w.<>*]+)\))?"
)
_RULED = re.compile(r"={20,}(?!=| \w.* =+$)")  # not a banner with words in it
_END = re.compile(r"={20,}$|Ran \d+ tests? in ")
_TRACEBACK = re.compile(r"(?P<indent> *)Traceback \(most recent call last\):")
_FRAME = re.compile(r' *File "(?P<path>[^"]+)", line (?P<line>\d{1,9})')
_CHAINED = re.compile(r" *(?:During handling of the above|The above exception was the direct)")
_RAISED = re.compile(r" *[\w.<>*]+(?:: |:?$)")
_AFTER_ERROR = re.compile(r"-{20}|##\[|Traceback |.*exit(?:ed with| code)")
_EXPLANATION = 4
_SYNTAX = re.compile(r"(?:Syntax|Indentation|Tab)Error: ")


def read_unittest(log: Log) -> Iterator[Finding]:
    headers = [h for word in ("FAIL", "ERROR", "UNEXPECTED") for h in log.grep(word, _HEADER)]
    for index, match in sorted(headers, key=lambda header: header[0]):
        if not _RULED.match(log.lines[index - 1]):
            continue
        span = range(index, log.until(index, _END, 400))
        starts = [i for i in span if _TRACEBACK.match(log.lines[i])]
        error = _exception(log, starts[-1]) if starts else index
        path, line = _innermost(log, range(index, error))
        test = _test_name(match["name"], match["owner"] or "")
        yield Finding(
            tool="unittest",
            kind="test",
            index=error,
            span=span,
            message=_message(log, error, span.stop),
            test=test,
            path=path,
            line=line,
            command=("python", "-m", "unittest", test),
            also=(index,),
        )


def _test_name(name: str, owner: str) -> str:
    if not owner or "_FailedTest" in owner:  # a module that could not be imported
        return owner.partition("_FailedTest.")[2] or name
    if owner.endswith(f".{name}") or name.startswith(("setUp", "tearDown")):
        return owner
    return f"{owner}.{name}"  # before Python 3.11


def read_tracebacks(log: Log) -> Iterator[Finding]:
    for index, _ in log.grep("Traceback (most", _TRACEBACK):
        error = _exception(log, index)
        if not log.first(_CHAINED, range(error + 1, error + 4)):
            yield _crash(log, range(index, error + 1))
    for index, _ in log.grep("Error: ", _SYNTAX):  # in the main script, it has no traceback
        if frame := log.first(_FRAME, range(index - 1, index - 5, -1)):
            yield _crash(log, range(frame[0], index + 1))


def _crash(log: Log, span: range) -> Finding:
    path, line = _innermost(log, span)
    return Finding(
        tool="python",
        kind="other",
        index=span[-1],
        span=span,
        message=_message(log, span[-1], span.stop + _EXPLANATION),
        path=path,
        line=line,
    )


def _message(log: Log, index: int, stop: int) -> str:
    """An exception's line, and those below it where it only introduces them."""
    line = log.lines[index].strip()
    if not line.endswith(":"):
        return line
    return log.text(range(index, min(stop, log.until(index, _AFTER_ERROR))), _EXPLANATION)


def _exception(log: Log, start: int) -> int:
    """The line that ends a traceback: the first that is not indented below its heading."""
    depth = log.lines[start].index("T")
    end = min(start + 400, len(log.lines))
    outdented = (i for i in range(start + 1, end) if log.lines[i][: depth + 1].strip())
    # Another stream's lines can land in the middle of a traceback.
    lines = list(islice(outdented, 4)) or [end - 1]
    return next((i for i in lines if _RAISED.match(log.lines[i])), lines[0])


def _innermost(log: Log, span: range) -> tuple[str | None, int | None]:
    frames = [match for index in span if (match := _FRAME.match(log.lines[index]))]
    own = [frame for frame in frames if not re.search(r"[/\\][lL]ib[/\\]|^<", frame["path"])]
    return (
        ((own or frames)[-1]["path"], int((own or frames)[-1]["line"])) if frames else (None, None)
    )
