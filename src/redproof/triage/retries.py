"""Whether a run's failing tests are its whole story, or were followed by a run that passed."""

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
    r"|.*\b(?:succeeded|[Ss]uccess(?:ful)?) (?:on|after) (?:attempt|retry|\d)"
)
_AGAIN = re.compile(
    r"(?i)(?:##\[warning\])?\W*(?:attempt \d+(?:/\d+| of \d+)? failed"
    r"|(?:tests? failed\W+)?(?:retrying|re-?running)(?: (?:the )?(?:failed )?tests?| in \d|\W*$))"
)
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
