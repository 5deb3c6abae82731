"""Where a run of pytest starts and ends: runs inside a test, and runs that never ended."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from redproof.triage.finding import Finding
from redproof.triage.log import Log

_START = re.compile(r".*= test session starts =+$")
_BANNER = re.compile(r"=+ (ERRORS|FAILURES|PASSES) =+$")
_ORDER = ("", "ERRORS", "FAILURES", "PASSES")
_TALLY = re.compile(r"(?:=+ )?(?:\d+ [a-z][\w ,]*|no tests ran) in [\d.]+ ?s")
_COUNTS_FAILURES = re.compile(r"\d (?:\w+ )?(?:failed|error)")
_DUMP = re.compile(
    r".*?(?:\+{5,} Timeout \+{5,}$|(?P<fatal>Fatal Python error: .*)"
    r"|Timeout \([\d:.]+\)!$)"
)
_DUMP_END = re.compile(r"\+{5,} Timeout|Extension modules|##\[")
_TEST_FRAME = re.compile(
    r' *File "(?P<path>[^"]+)", line (?P<line>\d{1,9}),? in (?P<name>test\w*)$'
)
_RUNNING = re.compile(r"(?P<path>\S+\.py)(?P<rest>::\S+)?(?: |$)")
_FAILED_SO_FAR = re.compile(r"(?:(?P<path>\S+\.py) )?[.sxX]*[FE][.sxXFE]*(?: +\[ *\d+%\]|$)")


@dataclass
class _Run:
    start: int
    banner: str = ""
    failed: bool = False
    inner: list[range] = field(default_factory=list)


def inner_runs(log: Log) -> list[range]:
    """Those that a test printed. With -q a run has no first line, so its banners open it."""
    if not (log.has("FAIL") or log.has("ERROR")):
        return []
    banners = [found for word in _ORDER[1:] for found in log.grep(f"= {word} =", _BANNER)]
    marks = [*log.grep("test session starts", _START), *banners, *_tallies(log)]
    runs: list[_Run] = []
    inner: list[range] = []
    for index, match in sorted(marks, key=lambda mark: mark[0]):
        if match.re is _START:
            runs.append(_Run(index))
        elif match.re is _BANNER:
            if not runs or _ORDER.index(match[1]) <= _ORDER.index(runs[-1].banner):
                runs.append(_Run(index))
            runs[-1].banner = match[1]
            runs[-1].failed |= match[1] != "PASSES"
        elif runs and (not runs[-1].failed or _COUNTS_FAILURES.search(match[0])):
            inner += (ended := runs.pop()).inner  # a run that crashed holds no later one
            if runs:
                runs[-1].inner.append(range(ended.start, index + 1))
    return inner


def read_dumps(log: Log) -> Iterator[Finding]:
    """A time-out or a crash ends the run with every thread's stack, and no summary."""
    if not (log.has("Timeout") or log.has("Fatal Python error")) or not log.has("pytest"):
        return
    ends = [index for index, _ in _tallies(log)]
    reached = -1
    for index, match in sorted(
        dict([*log.grep("Timeout ", _DUMP), *log.grep("Fatal Py", _DUMP)]).items()
    ):
        if index <= reached or not (match["fatal"] or index > max(ends, default=-1)):
            continue
        span = range(index, reached := log.until(index, _DUMP_END, 400))
        frame = log.first(_TEST_FRAME, span)
        # A worker's crash is in the summary, which names the test as pytest does.
        test = _test_id(log, index, frame[1]) if frame and index > max(ends, default=-1) else None
        yield Finding(
            tool="python",
            kind="test",
            index=index,
            span=span if match["fatal"] or not frame else range(frame[0], span.stop),
            message=match["fatal"] or "Timeout: the test hung",
            test=test,
            path=frame[1]["path"] if frame else None,
            line=int(frame[1]["line"]) if frame else None,
            also=(frame[0],) if frame else (),
        )


def read_progress(log: Log) -> Iterator[Finding]:
    """All that is left of a failure when the run is killed: its letter among the dots."""
    starts = (
        list(log.grep("test session starts", _START)) if log.has(".py ") or log.has("%]") else []
    )
    if not starts or any(index > starts[-1][0] for index, _ in _tallies(log)):
        return
    if found := log.first(_FAILED_SO_FAR, range(starts[-1][0], log.focused[-1] + 1)):
        yield Finding(
            tool="pytest",
            kind="test",
            index=found[0],
            span=range(found[0], found[0] + 1),
            message="A test failed, and the run stopped before it said which",
            path=found[1]["path"],
        )


def _tallies(log: Log) -> Iterator[tuple[int, re.Match[str]]]:
    return log.grep(" in ", _TALLY)


def _test_id(log: Log, index: int, frame: re.Match[str]) -> str:
    """The stack has the file's whole path, and the line of progress has it as pytest spells it."""
    running = log.first(_RUNNING, range(index, index - 20, -1))
    if running and frame["path"].replace("\\", "/").endswith(running[1]["path"]):
        return running[1]["path"] + (running[1]["rest"] or f"::{frame['name']}")
    return frame["name"]
