"""Which steps of a job's file ran, and which one failed, by its log and the forge's account. Pure.

Any test can print what looks like a step. So the log only chooses among the file's steps, and
fills their expressions with plain words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from redproof.errors import Exit, RedproofError
from redproof.forge.base import Job
from redproof.forge.workflows.actions import MAX_NESTING, composite_steps
from redproof.forge.workflows.expressions import Contexts, is_settled
from redproof.forge.workflows.model import Read, Step
from redproof.replay.roles import Role, role_of
from redproof.triage.logged_steps import MAX_LINES, JobLog, LoggedStep

WORKSPACE, TEMP = "${GITHUB_WORKSPACE}", "${RUNNER_TEMP}"

_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")
_SECRET = re.compile(r"\bsecrets(?:\.|\[')([\w-]+)|\bgithub\.(token)\b", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{\{\s*env\.(\w+)\s*\}\}")
_PLAIN = re.compile(r"[\w./:=@,+ -]{0,1000}")
_RUNNERS_WORKSPACE = re.compile(r"^(?:/home/runner/work|/Users/runner/work|/__w)/([^/]+)/\1")
_COLLAPSED = " # collapsed multi-line command"


class NotReplayable(RedproofError):
    exit_code = Exit.STOP


@dataclass(frozen=True)
class Ran:
    step: Step
    listed: str  # the name by which the forge lists it, or the composite action that it is in
    place: int  # among all the job's
    logged: LoggedStep | None = None

    @property
    def secrets(self) -> list[str]:
        return secrets_in(self.step.run, *self.step.env.values())

    @property
    def script(self) -> str:
        """With no secret. An expression that nothing settles stays."""
        lines, logged = _lines(self.step.run), _lines("\n".join(self._logged_script))
        script = self.step.run
        for written, shown in zip(lines, logged, strict=False):
            script = script.replace(written, settled(written, shown), 1)
        return settled(script, None)

    @property
    def _logged_script(self) -> list[str]:
        return self.logged.script if self.logged else []


def secrets_in(*texts: str) -> list[str]:
    expressions = (found for text in texts for found in _EXPRESSION.findall(text))
    names = (name or "GITHUB_TOKEN" for each in expressions for name, _ in _SECRET.findall(each))
    return list(dict.fromkeys(names))


def settled(written: str, shown: str | None) -> str:
    """`shown` is how the log has the text."""
    values = iter((_values(written, shown) if shown is not None else None) or ())

    def value(match: re.Match[str]) -> str:
        logged = next(values, None)
        if secrets_in(match[0]):
            return ""
        if variable := _VARIABLE.fullmatch(match[0]):  # an earlier step has set it
            return f"${{{variable[1]}}}"
        if logged is None or not _PLAIN.fullmatch(logged):
            return match[0]
        return _RUNNERS_WORKSPACE.sub(lambda _: WORKSPACE, logged)

    return _EXPRESSION.sub(value, written)


def flattened(steps: Sequence[Step], read: Read, contexts: Contexts) -> list[Ran]:
    """With each composite action of this repository in place of the step that uses it."""

    def inside(step: Step, depth: int) -> Iterator[Step]:
        inner = composite_steps(read, step, contexts) if depth < MAX_NESTING else None
        if inner is None:
            yield step
        for each in inner or ():
            runs = each.runs if step.runs or each.runs is False else step.runs
            may_fail = step.continue_on_error or each.continue_on_error
            yield from inside(replace(each, runs=runs, continue_on_error=may_fail), depth + 1)

    every = ((each, step.name) for step in steps for each in inside(step, 0))
    return [Ran(each, listed, place) for place, (each, listed) in enumerate(every)]


def until_the_failure(every: Sequence[Ran], job: Job, log: JobLog, tools: set[str]) -> list[Ran]:
    """Those that ran, the failing one last. `tools` reported the log's errors."""
    possible = [each for each in every if not _is_listed(each, job.skipped_steps)]
    possible = [each for each in possible if each.step.runs is not False or _failed(each, job)]
    found = list(_aligned(possible, log))
    at = _failing(found, job, log, tools)
    failing = found[at]
    if not failing.step.run:
        raise NotReplayable(f"It failed in the action {failing.step.uses}, which only CI can run.")
    logged = next((each for each in log.failed if _shows(each, failing.step)), failing.logged)
    is_echoed = any(each.logged for each in found)

    def ran(each: Ran) -> bool:
        is_sure = each.step.runs or each.logged or not (is_echoed and each.step.run)
        return bool(is_sure) or (
            each.step.name == each.listed and _is_listed(each, job.passed_steps)
        )

    return [*filter(ran, found[:at]), replace(failing, logged=logged)]


def _failing(found: list[Ran], job: Job, log: JobLog, tools: set[str]) -> int:
    named = [at for at, each in enumerate(found) if _failed(each, job)]
    places = named or [at for at, each in enumerate(found) if not each.step.continue_on_error]
    for at in places:
        if (logged := found[at].logged) and logged.failed:
            return at
    if len(named) == 1:
        return named[0]
    echoed = [at for at in places if found[at].logged]
    if echoed and (named or not job.failed_step) and _ends_in(found[echoed[-1]], log):
        return echoed[-1]
    if job.failed_step and not named and any(each.script for each in log.failed):
        raise NotReplayable(f"The failing step, `{job.failed_step}`, is not in the job's file.")
    working = [at for at in places if role_of(found[at].step.run) > Role.SHAPE]
    likely = [at for at in working if tools & set(re.findall(r"[\w-]+", found[at].step.run))]
    if len(likely or working) == 1 and (tools or not log.failed):
        return (likely or working)[0]
    raise NotReplayable("Neither the forge nor the log tells which of the job's commands failed.")


def _ends_in(last: Ran, log: JobLog) -> bool:
    """Whether only its own output follows. Yarn, for one, echoes its scripts as GitLab does."""
    return last.logged in log.steps[-1:] or log.has_prompts


def _aligned(every: Sequence[Ran], log: JobLog) -> Iterator[Ran]:
    left = list(log.steps)
    if log.has_prompts and log.failed:
        del left[left.index(log.failed[0]) + 1 :]  # `after_script`
    has_begun = False
    for each in every:
        at = next((at for at, logged in enumerate(left) if _shows(logged, each.step)), None)
        yield each if at is None else replace(each, logged=left[at])
        if at is not None:
            has_begun, left = True, left[at + 1 :]
        elif has_begun and log.has_prompts and role_of(each.step.run) > Role.SHAPE:
            left = []  # one shell runs them in turn, so no later one can have begun


def _shows(logged: LoggedStep, step: Step) -> bool:
    if not step.run:
        return logged.action == step.uses
    written, shown = _lines(step.run), _lines("\n".join(logged.script))
    if len(shown) == 1:  # it may be only the first line
        shown = [shown[0].removesuffix(_COLLAPSED)]
    elif len(shown) != len(written) and len(logged.script) < MAX_LINES:
        return False
    pairs = zip(written, shown, strict=False)
    return bool(shown) and all(_values(a, b) is not None or "***" in b for a, b in pairs)


def _values(written: str, shown: str) -> tuple[str, ...] | None:
    """What each expression became, if `shown` is `written` with them filled in."""
    first, *rest = (_literal(part) for part in _EXPRESSION.split(written))
    middle = "".join(f"(?>(.*?){part})" for part in rest[:-1])
    pattern = first + middle + (f"(.*){rest[-1]}" if rest else "")
    found = re.fullmatch(pattern, shown) or re.fullmatch(pattern, f"{shown} ")
    return found.groups() if found else None


def _literal(text: str) -> str:
    parts = re.split(f"{re.escape(WORKSPACE)}|{re.escape(TEMP)}", text)
    return r"\S+?".join(map(re.escape, parts))


def _lines(script: str) -> list[str]:
    return [line.strip() for line in script.splitlines() if line.strip()]


def _failed(each: Ran, job: Job) -> bool:
    return bool(job.failed_step) and _is_listed(each, [job.failed_step])


def _is_listed(each: Ran, names: Sequence[str]) -> bool:
    if is_settled(each.listed):
        return each.listed in names
    return any(_values(each.listed, name) is not None for name in names)
