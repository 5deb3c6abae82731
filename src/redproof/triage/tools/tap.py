"""What makes a TAP stream fail although no test in it did."""

import re
from collections.abc import Iterator

from redproof.triage.finding import Finding, Rule
from redproof.triage.log import Log

_PLAN = re.compile(r"1\.\.(\d{1,6})(?: #.*)?$")
_RESULT = re.compile(r"(?:not )?ok(?: |$)(?! )")
_VERSION = re.compile(r"TAP version \d+$")

BAIL_OUT = Rule("tap", "test", "Bail out!", r" *(?P<message>Bail out!.*)", limit=1)


def read_unfinished(log: Log) -> Iterator[Finding]:
    """The program died before it had run all that its plan promised, or had written a plan."""
    if not log.is_whole or not log.has("ok"):
        return
    plans = list(log.grep("1..", _PLAN))
    results = [index for index, _ in log.grep("ok", _RESULT)]
    planned = sum(int(match[1]) for _, match in plans)
    if results and (len(results) < planned or (not plans and any(log.grep("TAP v", _VERSION)))):
        last = results[-1]
        yield Finding(
            tool="tap",
            kind="test",
            index=last,
            span=range(last, min(last + 10, len(log.lines))),
            message=f"The run stopped early, after: {log.lines[last]}",
        )
