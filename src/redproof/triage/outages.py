"""Whether an outage is what ended a step."""

import re

from redproof.triage.fallback import grade
from redproof.triage.log import Log
from redproof.triage.reasons import counts_several
from redproof.triage.retries import was_retried
from redproof.triage.steps import LogStep
from redproof.triage.transient import (
    blames_surroundings,
    broke_off,
    is_beyond_tests,
    is_failed_transfer,
    is_full_disk,
    is_lasting,
)

_CHAIN = 10  # a reason may stand this many lines below the transfer that failed
_AFTERMATH = 12
_QUOTED = re.compile(r"[+-]|\s*\d+ \|")  # by a diff, or as source
_CONTINUES = re.compile(r"$|[\s│├╰>]|Caused by")
_RECOVERY = re.compile(
    r"(?i).*(?:falling back|fall(?:s|ing)? ?back to|continuing|using (?:the )?(?:cached|mirror))"
)


def outage_in(
    log: Log, step: LogStep, near: list[int], survived: int, in_tests: bool
) -> int | None:
    """The line, of those `near` an error, that blames the surroundings and has the last word.

    `survived` is the step's last line of success. Tests provoke errors, so there it takes more.
    """
    near = [index for index in near if not _QUOTED.match(log.lines[index])]
    causes = [
        index for index in near if _is_cause(log, step, index) and not was_retried(log, index)
    ]
    if in_tests:
        causes = [
            index for index in causes if is_beyond_tests(log.text(range(index - 1, index + 1)))
        ]
    lasting = [index for index in near if is_lasting(log.lines[index])]
    # Words that name an outage outrank an earlier fault, or a count of others. Inference does not.
    doubtful = lasting or any(counts_several(log.lines[index]) for index in near)
    named = [index for index in causes if blames_surroundings(log.lines[index])]
    cause = max(named or ([] if doubtful else causes), default=None)
    if cause is None or cause <= max([survived, *lasting]) or not _ended_it(log, step, cause):
        return None
    return cause


def _is_cause(log: Log, step: LogStep, index: int) -> bool:
    line = log.lines[index]
    if step.is_setup and is_full_disk(line):  # the job did not fill it, and will find it so again
        return False
    return (
        blames_surroundings(line)
        or broke_off(line, _chain(log, step, index))
        or (step.is_setup and is_failed_transfer(line))
    )


def _chain(log: Log, step: LogStep, index: int) -> str:
    """A line, and those above that it continues."""
    start = index
    while start > max(index - _CHAIN, step.output.start) and _CONTINUES.match(log.lines[start]):
        start -= 1
    return log.text(range(start, index + 1), _CHAIN + 1)


def _ended_it(log: Log, step: LogStep, index: int) -> bool:
    """Whether little but stack frames and further complaints came after this line."""
    after = log.lines[index + 1 : step.output.stop]
    if any(map(_RECOVERY.match, after[:_AFTERMATH])):
        return False
    return sum(line[:1].isalnum() and not grade(line) for line in after[:400]) <= _AFTERMATH
