"""What lies behind a verdict: the first of the errors that it counts, or warnings made fatal."""

import re
from itertools import islice

from redproof.triage.fallback import Grade, grade
from redproof.triage.log import Log
from redproof.triage.retries import SUCCESS
from redproof.triage.scripts import script
from redproof.triage.steps import LogStep

FRAME = re.compile(r'\s+(?:at |File ")')

_REACH = 60  # lines above a verdict, stack frames aside
_CLOSING = 60  # the lines at a step's end
_MAX_WARNINGS = 100
_GAP = 12  # between the errors of one group
_COUNT = r"\b\d+ (?:\w+ ){0,2}(?:error|failure|problem|issue|violation|vulnerabilit(?:y|ie))s?\b"
_NUMBERED_FRAME = re.compile(r"\s+\d+: ")
_VERDICT = re.compile(
    rf"(?i){_COUNT}"
    r"|\b(?:\d+|some|more) (?:\w+ )?(?:tests?|specs?|checks?|tasks?) failed|one or more"
    r"|see (?:the \w+ )?above|could not compile|(?:non-zero|with) exit|exit (?:code|status|value)"
    r"|(?:execution|compilation|command|build|tests?|hook .*) failed\W*$|^FAILED: "
    r"|warnings found and|treated as errors?"
)
_LOCATED = re.compile(
    r"(?:##\[\w+\])?\W{0,4}(?:\w+: )?"
    r"[\w./\\-]+\.[A-Za-z]\w{0,7}:\d+(?::\d*)?: ?\S"
)
_WARNING = re.compile(r"(?:\S+ ){0,2}?\W*(?:\S+:)?(?:warning|WARNING|WARN|Warning)\b[^,]|w: ")
_MADE_FATAL = re.compile(
    r"(?i).*(?:warnings?,? (?:(?:are |being |were )?treated|found and -werror)"
    r"|treating warnings as errors|warnings? in strict mode"
    r"|fail\w* (?:due to|on|because of) warning"
    r"|too many warnings|no warnings can be incurred)"
)
_FATAL_OPTION = re.compile(
    r"(?<!\S)(?:-[a-z]*W|--strict|--(?:fail-on|fatal|max|deny)-warn\S*"
    r"|--warnings-as-errors)(?!\S)"
)


def is_verdict(message: str) -> bool:
    """Whether an error says that something failed, or how much, and not what."""
    return bool(_VERDICT.search(message, 0, 400))


def counts_several(line: str) -> bool:
    return bool(re.search(rf"(?!\b[01] ){_COUNT}", line[:400]))


def reason_for(log: Log, step: LogStep, verdict: int) -> int | None:
    """The first error of the group above a verdict, since the step last had a success."""
    above = (
        i for i in range(verdict - 1, step.output.start - 1, -1) if not FRAME.match(log.lines[i])
    )
    reason = None
    for index in islice(above, _REACH):
        if SUCCESS.match(line := log.lines[index]) or (reason or index) - index > _GAP:
            break
        if _NUMBERED_FRAME.match(line):
            continue
        if (grade(line) is Grade.STRONG or is_located(line)) and not is_verdict(line):
            reason = index
    return reason


def is_located(line: str) -> bool:
    """Whether a line is a remark on a place in a file, and more than a warning."""
    remark = _LOCATED.match(line) and grade(line) is not Grade.ECHO
    return bool(remark) and not re.search(r"(?i)warn|\b(?:note|info):", line)


def fatal_warnings(log: Log, step: LogStep, silent: bool) -> list[int]:
    """The step's warnings, if it says that they failed it, or fails in silence under an option."""
    verdict = log.first(_MADE_FATAL, step.output[: -_CLOSING - 1 : -1])
    if not (verdict or (silent and any(map(_FATAL_OPTION.search, script(log, step))))):
        return []
    if verdict and verdict[1].string.endswith(":"):  # it stopped at the first, which follows
        return [verdict[0]]
    found = (
        index
        for index in step.output
        if _WARNING.match(line := log.lines[index]) and not _MADE_FATAL.match(line)
        if not is_verdict(line)
    )
    warnings = list(islice(found, _MAX_WARNINGS))
    # Other programs in the step warn too, and seldom of a place.
    return [index for index in warnings if re.search(r"\.\w+:\[?\d", log.lines[index])] or warnings
