"""Errors of tools that have no reader, told by their wording alone."""

import re
from collections.abc import Callable
from enum import IntEnum

from redproof.triage.log import Log

_FIRST, _LAST = 400, 800  # how many of the likely lines are graded, from each end


class Grade(IntEnum):
    NONE = 0
    ECHO = 1  # says only that something failed: "exit code 1"
    WEAK = 2  # a word of trouble somewhere in the line
    STRONG = 3  # shaped like an error message


_TROUBLE = re.compile(
    r"(?<![\w/.=-])(?:errors?|err!|fail(?:ed|ures?|ing|s)?|fatal|panic(?:ked)?|abort(?:ed|ing)?"
    r"|cannot|can't|could ?n[o']t|unable to|not (?:found|ok|\w+ed|a valid|exist)|no such|denied"
    r"|timed out|(?:un)?expected|invalid|missing|crashed|killed|segmentation fault|refused"
    r"|exceeded|exit(?:ed)? (?:with|code|status))(?![\w/=-]|\.\w)|error:|exception\b|[✖✗✕✘×❌]"
    r"|\"numfailed|too long with no output|\(agent lost\)"
    r"|\berror\.|exiting with code [1-9]|^curl: \(|keyboardinterrupt|\w(?:error|exception)\b"
)
_HARMLESS = re.compile(
    r"\W*(?:\[?(?:warn(?:ing)?|debug|notice|note|hint|help)\b|npm warn|ok \d|ok\s|pass(?:ed)?\b"
    r"|--- (?:pass|skip)|=== (?:run|cont|pause)|test \S+ \.\.\. (?:ok|ignored)|checking |skip"
    r"|download|compiling |xfail|at \S+ ?\(|\[command\]|\[(?:group|warning|debug)\])"
    r"|\s*(?:[✓✔√]|\[\+\]|\++ |\$ )"
)
_HARMLESS_WITHIN = re.compile(
    r"warning:|retrying|will retry| passed +\[|\.\.\. ?ok$|\(ignored\)"
    r"|: ok \([\d.]+m?s\)$| \d+ \| |✕ (?:unmet|missing) peer"
)
_NONE_FAILED = re.compile(
    r"\b(?:0|no|without) (?:errors?|fail\w+)|\b(?:errors?|fail\w+)\"? ?[:=] ?0\b|expected fail\w+"
)
_ECHO = re.compile(
    r"(?:##\[error\]|error: )?(?:process completed with exit|the process '.*' failed with exit"
    r"|job failed: (?:exit|command terminated)|script returned exit|the operation was canceled)"
    r"|the command \".*\" (?:failed and )?exited with|done\. your build|finished: |build step '"
    r"|g?make(?:\[\d+\])?: \*\*\* .*error \d"
    r"|npm (?:err!|error)(?! code e(?!lifecycle)| missing script)"
    r"|\W*elifecycle|error command failed with exit|(?:\[\w+\] )?build fail|exit (?:status|code) \d"
    r"|\[error\] *(?:$|-> \[help|to see the full|re-run maven|for more information|\[help|after c)"
    r"|.{0,40}(?:failed|exited) with (?:exit |error )?(?:code|status):? \d+\.?$"
    r"|\W*\d+ errors?(?: /|,) \d+ warnings?|\W*⎯{5}"
    r"|(?:##\[error\]|error: |#\d+ error: ).*(?:did not complete successfully|executor failed run)"
    r"|the command '.*' returned a non-zero code|\S+: recipe for target"
    r"|(?:circleci|user command) .*exit"
    r"|(?:##\[error\]|\W*error: )(?:the command|\S+) exited with (?:code|status) '?\d+'?\.?$"
    r"|exited with code (?:exit status )?\d|##\[error\]docker failed with exit"
    r"|fail$|failure: build failed|ninja: build stopped|.*exited with (?:code )?\(?\d+\)?\.?$"
)
_SHAPED = re.compile(
    r"(?:^|[\s\[(:])(?:(?:[Ee]rror|[Ff]atal|panic|[Ff]ailure|Failed)(?:\[\w+\])?[:\]]"
    r"|(?:ERROR|FATAL|FAIL(?:ED|URE)?)\b)|\w(?:Error|Exception)(?::|$)|[✖✗✕✘×❌]"
    r"|^\W*(?:[Ee]rror|E:|Failed|Could not|Cannot|Unable to|not ok)\b"
    r"|^curl: \(\d+\)|command not found|: not found|No such file or|Permission denied"
    r"|Segmentation fault|Killed$|^Too long with no output|\(agent lost\)|^Test Run Aborted"
    r'|"(?:failures|numFailedTest\w+)": ?[1-9]'
    r"|rate limit exceeded|!!! KeyboardInterrupt|: error [A-Z]\w+: |No tests? (?:files )?found, e"
)


def grade(line: str) -> Grade:
    lower = line[:300].lower()
    annotated = lower.startswith("##[error]")
    if not (annotated or _TROUBLE.search(lower) or lower.startswith("e: ")):
        return Grade.NONE
    if _ECHO.match(lower):
        return Grade.ECHO
    if annotated:
        return Grade.STRONG
    if _HARMLESS.match(lower) or _HARMLESS_WITHIN.search(lower):
        return Grade.NONE
    if ("0" in lower or "no " in lower) and not _TROUBLE.search(_NONE_FAILED.sub("", lower)):
        return Grade.NONE
    return Grade.STRONG if _SHAPED.search(line, 0, 300) else Grade.WEAK


def graded_lines(log: Log, discounted: Callable[[str], bool]) -> dict[int, Grade]:
    """The lines in focus that speak of trouble, in order."""
    likely = log.likely
    if len(likely) > _FIRST + _LAST:
        likely = [*likely[:_FIRST], *likely[-_LAST:]]
    grades = {index: grade(log.lines[index]) for index in likely}
    return {i: found for i, found in grades.items() if found and not discounted(log.lines[i])}
