"""Name the error of a step that no test runner, compiler or linter explains."""

import re
from collections.abc import Callable
from itertools import islice

from redproof.triage.fallback import Grade, grade
from redproof.triage.finding import LINE, Finding
from redproof.triage.kinds import guess_kind
from redproof.triage.log import Log
from redproof.triage.retries import SUCCESS
from redproof.triage.scripts import script
from redproof.triage.steps import LogJob, LogStep
from redproof.triage.transient import (
    blames_surroundings,
    is_beyond_tests,
    is_lasting,
    names_failed_test,
)

_NEAR_END = 60  # a mere word of trouble counts only this close to the end of its step
_ONE_STORY = 12  # error lines this close together are about one error
_DEEPEST_STACK = 2000
_INTRODUCTION = re.compile(r":$|^npm \S+ code E\w+$")
_PLACE = re.compile(rf"(?<![\w/:.@-])(?P<path>[\w./-]+\.[A-Za-z]\w{{0,7}}):{LINE}\b")
_RETRY = re.compile(r".*(?:retrying|will retry|retry \d|trying again|attempt \d)", re.IGNORECASE)
_PASSING_REMARK = re.compile(r"\W{0,4}(?:npm )?warn|\$ |\+ ", re.IGNORECASE)
_FRAME = re.compile(r'\s+(?:at |File ")')
_SAYS_NOTHING = re.compile(r"(?:real|user|sys)\t|\W*$|info Visit |##\[(?:end)?group")
_TALLY = re.compile(r".*\b(?:[1-9]\d*|[Ss]ome) (?:tests?|specs?|checks?) failed\b")
_RECOVERY = re.compile(
    r"(?i).*(?:falling back|fall(?:s|ing)? ?back to|continuing|using (?:the )?(?:cached|mirror))"
)


def last_words(
    log: Log, job: LogJob, grades: dict[int, Grade], known: list[Finding], diffs: list[Finding]
) -> list[Finding]:
    """The error with which each failed step ended. `known` is what wrappers' readers found."""
    declared = job.outcome == "failed"
    errors = (
        _closing_diff(log, step, declared, grades, known, diffs)
        or _step_error(log, step, declared, grades, known)
        for step in job.steps
    )
    return list(filter(None, errors))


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
        if (index in step.output or index == step.verdict) and not _was_retried(log, index)
    }
    success = log.first(SUCCESS, step.output[: -_NEAR_END * 4 : -1])
    survived = success[0] if success else -1
    later = {index: own[index] for index in own if index > survived}
    tallied = any(_TALLY.match(log.lines[i]) for i in later if i in step.output[-_ONE_STORY:])
    failed = declared or tallied or Grade.ECHO in later.values()
    # What came before a success was survived, unless a step that ended badly offers nothing else.
    ended_well = not failed and survived in step.output[-_ONE_STORY:]
    since = survived if ended_well or set(later.values()) - {Grade.ECHO} else -1
    story = _last_story(step, {index: own[index] for index in own if index > since}, failed)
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


def _last_story(step: LogStep, grades: dict[int, Grade], failed: bool) -> list[int]:
    indexes = [index for index in grades if grades[index] is Grade.STRONG]
    if failed and (not indexes or indexes[-1] < step.output.stop - _NEAR_END):
        weak = [index for index in grades if grades[index] is Grade.WEAK]
        indexes = [index for index in weak if index >= step.output.stop - _NEAR_END] or indexes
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
    said = (i for i in range(start, stop) if not _FRAME.match(log.lines[i]))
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
    line = log.lines[index].strip().removeprefix("##[error]")
    if _INTRODUCTION.search(line) or len(re.findall(r"\w+", line)) < 3:
        return f"{line} {log.text(range(index + 1, index + 4), 1)}".strip()
    return line


def _settle(log: Log, step: LogStep, finding: Finding, survived: int) -> None:
    """Decide whether the network or the machine caused an inexact finding, or else its kind."""
    stop = max(finding.span.stop, min(finding.span.stop + _ONE_STORY, step.output.stop))
    near = [*range(max(finding.index - 3, step.output.start), stop)]
    near += [] if step.verdict is None else [step.verdict]
    causes = [i for i in near if blames_surroundings(log.lines[i]) and not _was_retried(log, i)]
    causes = [i for i in causes if not log.lines[i].startswith(("+", "-"))]  # quoted by a diff
    lasting = [i for i in near if is_lasting(log.lines[i])]
    if finding.tool in ("", "node", "python") and guess_kind(command=_script(log, step)) == "test":
        causes = [i for i in causes if is_beyond_tests(log.text(range(i - 1, i + 1)))]
    finding.transient = (
        bool(causes) and max([survived, *lasting]) < causes[-1] and _ended_it(log, step, causes[-1])
    )
    if finding.transient:
        finding.kind = "infrastructure"
        if not blames_surroundings(finding.message):
            finding.index, finding.message = causes[-1], _error(log, causes[-1])
    elif finding.kind == "other" and any(names_failed_test(log.lines[i]) for i in near):
        finding.kind = "test"
    elif finding.kind == "other":
        # A frame, and the source that Python quotes below one, can hold any word.
        said = [i for i in near if not log.first(_FRAME, range(i - 1, i + 1))]
        context = " ".join([log.lines[i] for i in said[:20]])
        finding.kind = guess_kind(finding.message, _script(log, step), context)


def _was_retried(log: Log, index: int) -> bool:
    if "Retry(total=0" in log.lines[index]:  # pip's last try, after which it knows no version
        return "(from versions: none)" not in log.text(range(index + 1, index + 3))
    following = log.first(_RETRY, range(index, index + 3))
    return bool(following or _PASSING_REMARK.match(log.lines[index]))


def _ended_it(log: Log, step: LogStep, index: int) -> bool:
    """Whether little but stack frames and further complaints came after this line."""
    after = log.lines[index + 1 : step.output.stop]
    if any(map(_RECOVERY.match, after[:_ONE_STORY])):
        return False
    return sum(line[:1].isalnum() and not grade(line) for line in after[:400]) <= _ONE_STORY


def _script(log: Log, step: LogStep) -> str:
    return "\n".join(script(log, step))
