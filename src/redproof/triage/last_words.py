"""Name the error of a step that no test runner, compiler or linter explains."""

import re
from collections.abc import Callable
from itertools import islice

from redproof.triage.fallback import Grade, grade
from redproof.triage.finding import LINE, Finding
from redproof.triage.kinds import CHECKS, guess_kind
from redproof.triage.log import Log
from redproof.triage.outages import outage_in
from redproof.triage.reasons import (
    FRAME,
    fatal_warnings,
    is_located,
    is_verdict,
    reason_for,
)
from redproof.triage.retries import SUCCESS, was_retried
from redproof.triage.scripts import script
from redproof.triage.steps import LogJob, LogStep
from redproof.triage.transient import blames_surroundings, is_failed_transfer, names_failed_test

# How a step that failed without any error is worded.
SILENT = re.compile(r"(?:`.*`|The job) failed (?:after: |and printed nothing)")
_NEAR_END = 60  # a mere word of trouble counts only this close to the end of its step
_ONE_STORY = 12  # error lines this close together are about one error
_DEEPEST_STACK = 2000
_INTRODUCTION = re.compile(r":$|^npm \S+ code E\w+$")
_PLACE = re.compile(rf"(?<![\w/:.@-])(?P<path>[\w./-]+\.[A-Za-z]\w{{0,7}}):{LINE}\b")
_SAYS_NOTHING = re.compile(r"(?:real|user|sys)\t|\W*$|info Visit |##\[(?:end)?group")
_TALLY = re.compile(
    r".*(?:\b(?:[1-9]\d*|[Ss]ome) (?:(?:tests?|specs?|checks?|examples?) )?(?:failed|failing)\b"
    r"|, [1-9]\d* failures?\b|\b(?:[Ff]ailed|[Ff]ailures): +[1-9]\d*(?:,|$))"
)


def last_words(
    log: Log, job: LogJob, grades: dict[int, Grade], known: list[Finding], diffs: list[Finding]
) -> list[Finding]:
    """The error with which each failed step ended. `known` is what wrappers' readers found."""
    declared = job.outcome == "failed"
    found = []
    for step in job.steps:
        error = _lost(log, step) or _closing_diff(log, step, declared, grades, known, diffs)
        error = error or _step_error(log, step, declared, grades, known)
        unexplained = not error or not (error.transient or error.tool)
        warnings = fatal_warnings(log, step, silent=declared and not error)
        if warnings and (unexplained or (error and is_verdict(error.message))):
            found += [_warning(log, step, index) for index in warnings]
        elif error:
            found.append(_explained(log, step, error))
    return found


def _lost(log: Log, step: LogStep) -> Finding | None:
    if not step.is_lost or step.verdict is None:
        return None
    finding = _unknown(log, range(step.verdict, step.verdict + 1))
    finding.kind, finding.transient = "infrastructure", True
    finding.essence = "lost"  # the line names the pod
    return finding


def _warning(log: Log, step: LogStep, index: int) -> Finding:
    finding = _unknown(log, range(index, index + 1))
    kind = guess_kind(command=_script(log, step))
    finding.kind, finding.transient = kind if kind in CHECKS else "build", False
    return finding


def _explained(log: Log, step: LogStep, error: Finding) -> Finding:
    """A verdict such as "3 errors" is the same for any errors, so the first of them joins it."""
    if not error.transient and is_verdict(error.message):
        reason = reason_for(log, step, error.index)
        if reason is not None and (said := _error(log, reason)) not in error.message:
            error.message = f"{error.message.rstrip('.:!')}: {said}"
    return error


def _closing_diff(
    log: Log,
    step: LogStep,
    declared: bool,
    grades: dict[int, Grade],
    known: list[Finding],
    diffs: list[Finding],
) -> Finding | None:
    """A step that prints a diff and stops is a check that some files are as they should be."""
    own = [diff for diff in diffs if diff.index in step.output]
    if not own or any(f.index in step.output and f.kind != "other" for f in known):
        return None
    after = range(own[-1].span.stop, step.output.stop)
    last = {grades.get(index) for index in after[:_ONE_STORY]}
    if len(after) > _ONE_STORY or Grade.STRONG in last or not (declared or Grade.ECHO in last):
        return None
    named = f"{log.text(after)} {own[0].path}"
    own[0].kind, own[0].transient = guess_kind(command=_script(log, step), context=named), False
    return own[0]


def _step_error(
    log: Log, step: LogStep, declared: bool, grades: dict[int, Grade], known: list[Finding]
) -> Finding | None:
    """`declared`: the CI service says that this step failed."""
    own = {
        index: grades[index]
        for index in grades
        if (index in step.output or index == step.verdict) and not was_retried(log, index)
    }
    success = log.first(SUCCESS, step.output[: -_NEAR_END * 4 : -1])
    survived = success[0] if success else -1
    later = {index: own[index] for index in own if index > survived}
    tallied = any(_TALLY.match(log.lines[i]) for i in later if i in step.output[-_ONE_STORY:])
    failed = declared or tallied or Grade.ECHO in later.values()
    # What came before a success was survived, unless a step that ended badly offers nothing else.
    ended_well = not failed and survived in step.output[-_ONE_STORY:]
    since = survived if ended_well or set(later.values()) - {Grade.ECHO} else -1
    story = _last_story(log, step, {index: own[index] for index in own if index > since}, failed)
    finding = _wrapped(log, [f for f in known if f.index in step.output and f.index > since], story)
    if finding is None and story:
        finding = _unknown(log, range(story[0], story[-1] + 1))
    if finding:
        _settle(log, step, finding, survived)
    elif failed and not declared:
        return silence(log, step, lambda line: False)
    return finding


def silence(log: Log, step: LogStep, discounted: Callable[[str], bool]) -> Finding:
    """A step that failed without an error. An exit code names nothing; its last words may."""
    said = [
        index
        for index in step.output[-12:]
        if not (_SAYS_NOTHING.match(line := log.lines[index]) or discounted(line))
        and grade(line) is not Grade.ECHO
    ]
    outdented = [index for index in said if not log.lines[index][0].isspace()]
    if outdented and log.lines[outdented[-1]].endswith(":"):  # the rest is its example or list
        said = outdented
    index = said[-1] if said else step.verdict or step.output.start
    verdict = "" if step.verdict is None else log.lines[step.verdict]
    command = next(iter(script(log, step)), "")
    subject = f"`{command}`" if command else "The job"
    ended = "was cancelled" if "operation was canceled" in verdict else "failed"
    after = f"after: {log.lines[index].strip()}" if said else "and printed nothing"
    return Finding(
        tool="",
        kind=guess_kind("", _script(log, step), f"{log.text(step.output[-12:], 12)} {verdict}"),
        index=index,
        span=range(index, index + 1),
        message=f"{subject} {ended} {after}",
        essence=f"{subject} failed {after}",
        transient=False,
    )


def _last_story(log: Log, step: LogStep, grades: dict[int, Grade], failed: bool) -> list[int]:
    indexes = [index for index in grades if grades[index] is Grade.STRONG]
    if failed and (not indexes or indexes[-1] < step.output.stop - _NEAR_END):
        weak = [index for index in grades if grades[index] is Grade.WEAK]
        # A linter's remarks need hold no word of trouble.
        located = [index for index in step.output[-_ONE_STORY:] if is_located(log.lines[index])]
        indexes = [i for i in weak if i >= step.output.stop - _NEAR_END] or located or indexes
    story = indexes[-1:]
    for index in reversed(indexes[-8:-1]):
        if story[0] - index > _ONE_STORY:
            break
        story.insert(0, index)
    return story


def _wrapped(log: Log, known: list[Finding], story: list[int]) -> Finding | None:
    """A wrapper's finding, unless the step went on and met another error."""
    recent = [f for f in known if not story or _is_near(log, f.span.stop, story[0])]
    crashes = [f for f in recent if not story or story[0] - f.span.stop < _ONE_STORY]
    return next((f for f in recent if f.kind != "other"), crashes[-1] if crashes else None)


def _is_near(log: Log, start: int, stop: int) -> bool:
    """Stack frames do not count: a build tool may print hundreds after its verdict."""
    said = (i for i in range(start, stop) if not FRAME.match(log.lines[i]))
    return stop - start < _DEEPEST_STACK and len(list(islice(said, _NEAR_END))) < _NEAR_END


def _unknown(log: Log, span: range) -> Finding:
    message = _error(log, span.start)
    place = _PLACE.search(message)
    return Finding(
        tool="",
        kind="other",
        index=span.start,
        span=span,
        message=message,
        path=place and place["path"],
        line=place and int(place["line"]),
    )


def _error(log: Log, index: int) -> str:
    """An error's line, and the next if the first only introduces it."""
    line = log.lines[index].strip().removeprefix("##[error]").removeprefix("##[warning]")
    if _INTRODUCTION.search(line) or len(re.findall(r"\w+", line)) < 3:
        return f"{line} {log.text(range(index + 1, index + 4), 1)}".strip()
    return line


def _settle(log: Log, step: LogStep, finding: Finding, survived: int) -> None:
    """Decide whether the network or the machine caused an inexact finding, or else its kind."""
    stop = max(finding.span.stop, min(finding.span.stop + _ONE_STORY, step.output.stop))
    near = [*range(max(finding.index - 3, step.output.start), stop)]
    near += [] if step.verdict is None else [step.verdict]
    in_tests = guess_kind(command=_script(log, step)) == "test"
    cause = outage_in(
        log, step, near, survived, in_tests and finding.tool in ("", "node", "python")
    )
    finding.transient = cause is not None
    if cause is not None:
        finding.kind = "infrastructure"
        if not (blames_surroundings(finding.message) or is_failed_transfer(finding.message)):
            finding.index, finding.message = cause, _error(log, cause)
    elif finding.kind == "other" and any(names_failed_test(log.lines[i]) for i in near):
        finding.kind = "test"
    elif finding.kind == "other":
        # A frame, and the source that Python quotes below one, can hold any word.
        said = [i for i in near if not log.first(FRAME, range(i - 1, i + 1))]
        context = " ".join([log.lines[i] for i in said[:20]])
        finding.kind = guess_kind(finding.message, _script(log, step), context)


def _script(log: Log, step: LogStep) -> str:
    return "\n".join(script(log, step))
