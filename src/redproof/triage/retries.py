"""Whether an error is the whole story, or was followed by a try that passed."""

import re

from redproof.triage.fallback import Grade
from redproof.triage.finding import Finding
from redproof.triage.log import Log
from redproof.triage.steps import LogJob

SUCCESS = re.compile(
    r"[= ]*\d+ passed(?!.*(?:failed|error))|OK(?: \(.*)?$|ok +\t|test result: ok|[#ℹ] fail 0$"
    r"| *Tests:? +\d+ passed| +\d+ passing|(?:\[INFO\] )?BUILD SUCCESS"
    r"|Successfully (?:installed|built)"
    r"|added \d+ packages|\d+ examples?, 0 failures|Passed! |All checks passed|Success: "
    r"|Executed \d+ out of \d+ tests?: \d+ tests? pass(?:es)?\.$|100% tests passed|Result: PASS"
    r"|\d+ (?:runs|tests), \d+ assertions, 0 failures, 0 errors|DONE \d+ tests(?!.*(?:fail|error))"
    r"|Test [Rr]un (?:Successful|summary: Passed)|\W*(?:All tests passed|TEST SUCCEEDED)"
    r"|.*\b(?:succeeded|[Ss]uccess(?:ful)?) (?:on|after) (?:attempt|retry|\d)"
)
_AGAIN = re.compile(
    r"(?i)(?:##\[warning\])?\W*(?:attempt \d+(?:/\d+| of \d+)? failed"
    r"|(?:tests? failed\W+)?(?:retrying|re-?running)(?: (?:the )?(?:failed )?tests?| in \d|\W*$))"
)
_RETRY = re.compile(
    r"(?i)(?!.*(?:giving up|attempt (\d+)(?:/| of )\1\W+failed))"
    r".*(?:retrying|will retry|retry \d|trying again|attempt \d)"
)
_PASSING_REMARK = re.compile(r"\W{0,4}(?:npm )?warn|\$ |\+ ", re.IGNORECASE)
_COUNT = re.compile(r"\b(\d{1,6}) (?:failed|failing|errors?)\b")


def passed_on_retry(log: Log, job: LogJob, tests: list[Finding], grades: dict[int, Grade]) -> bool:
    """The last trouble is answered at once by a retry, and the log ends with its success."""
    if job.outcome != "unknown" or job.cut_off or not tests:
        return False
    last = max([*grades, *(test.index for test in tests)])
    end = len(log.lines)
    again = log.first(_AGAIN, range(last, last + 8))
    return bool(again and log.first(SUCCESS, range(max(again[0], end - 12), end)))


def more_failed(log: Log, job: LogJob, findings: list[Finding], grades: dict[int, Grade]) -> bool:
    """Whether a failed step, or a runner's count, shows failures that `findings` leave out."""
    tallies = (sum(map(int, _COUNT.findall(log.lines[index]))) for index in grades)
    return max(tallies, default=0) > len(findings) or not all(
        any(finding.index in step.output for finding in findings) for step in job.steps
    )


def was_retried(log: Log, index: int) -> bool:
    """Whether the program went on from this error."""
    if "Retry(total=0" in log.lines[index]:  # pip's last try, after which it knows no version
        return "(from versions: none)" not in log.text(range(index + 1, index + 3))
    following = log.first(_RETRY, range(index, index + 3))
    return bool(following or _PASSING_REMARK.match(log.lines[index]))
