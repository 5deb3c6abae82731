"""How a job ended and which of its steps failed, as each CI service tells it."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from redproof.triage.log import Log

MAX_STEPS = 50  # failed steps that are read

Outcome = Literal["passed", "failed", "unknown"]


@dataclass(frozen=True)
class LogStep:
    output: range
    script: range = range(0)  # where the service echoed the step's commands
    verdict: int | None = None  # the service's own line about the failure


@dataclass(frozen=True)
class LogJob:
    outcome: Outcome
    steps: tuple[LogStep, ...]  # those that failed; the whole log where that cannot be told
    cut_off: bool = False


_CAPPED = re.compile(
    r"(?:##\[\w+\])?(?:The log length has exceeded the limit"
    r"|The job exceeded the maximum log length"
    r"|Job's log exceeded limit of|This step has been truncated due to its large size"
    r"|\W{0,8}(?:log|output) (?:was |is |has been )?truncated\W{0,8}$)",
    re.IGNORECASE,
)
_OPENING = re.compile(
    r"Current runner version|Running with gitlab-runner|Worker information|Using worker: "
    r"|Started by (?:user|an SCM|timer|upstream|GitHub)"
)
_CLOSING = re.compile(r"Post job cleanup|Done\. Your build|Your build has been stopped")
_ACTIONS_STEP = re.compile(r"##\[group\]Run |Post job cleanup\.|Cleaning up orphan processes")
_ACTIONS_EXIT = "##[error]Process completed with exit code"
# An action's last word, which the runner missed because it landed in the middle of a line.
_LOST_ERROR = re.compile(r"""(?!.*(?:echo|print))[^"']*(?<![\w<(&])::error::\w+ """)
_GROUP_END = re.compile(r"##\[endgroup\]")
_TRAVIS_EXIT = re.compile(r'.*" (?:failed and )?exited with (\d+)(?:\.| during .*)$')
_TRAVIS_STOP = re.compile(r"No output has been received in the last|The job exceeded the maximum")
_GITLAB_AFTER = re.compile(
    r"Running after[_ ]script|Uploading artifacts for failed job|Cleaning up (?:project|file based)"
)
_GITLAB_VERDICT = re.compile(r"ERROR: Job failed|Job succeeded")
_PROMPT = re.compile(r"\$ ")
_JENKINS_VERDICT = re.compile(r"Finished: (SUCCESS|FAILURE|UNSTABLE|ABORTED)$")
_HEAD, _TAIL = 40, 40


def read_job(log: Log) -> LogJob:
    capped = log.first(_CAPPED, _tail(log))
    job = next(filter(None, (read(log) for read in _SERVICES)), None)
    if job is None:
        job = LogJob("unknown", (LogStep(range(len(log.lines))),))
    unfinished = job.outcome == "unknown" and log.first(_OPENING, range(_HEAD))
    if (capped and job.outcome != "passed") or (unfinished and not log.first(_CLOSING, _tail(log))):
        return LogJob(job.outcome, job.steps, cut_off=True)
    return job


def _actions(log: Log) -> LogJob | None:
    marks = [index for index in log.having("##[") if log.lines[index].startswith("##[")]
    if not marks:
        return None
    starts = [index for index in marks if _ACTIONS_STEP.match(log.lines[index])]
    cleanup = [*log.having("Post job cleanup."), *log.having("Cleaning up orphan processes")]
    bounds = sorted({0, *starts, *cleanup, len(log.lines)})
    errors = [index for index in marks if log.lines[index].startswith("##[error]")]
    errors = errors or [
        index
        for index, _ in log.grep("::error::", _LOST_ERROR)
        if bounds[bisect_right(bounds, index)] - index <= 3
    ]
    last_errors = {bisect_right(bounds, index): index for index in errors}
    steps = [
        _actions_step(log, bounds[after - 1], bounds[after], error)
        for after, error in islice(last_errors.items(), MAX_STEPS)
    ]
    # A problem matcher also marks errors in steps that go on to pass.
    exited = [step for step in steps if step.verdict is not None]
    if steps:
        return LogJob("failed", tuple(exited or steps))
    whole = LogStep(range(len(log.lines)))
    if "Cleaning up orphan processes" in log.lines[-_TAIL:]:
        return LogJob("passed", (whole,))
    last = _actions_step(log, starts[-1], len(log.lines), None) if starts and not cleanup else whole
    return LogJob("unknown", (last,))


def _actions_step(log: Log, start: int, stop: int, error: int | None) -> LogStep:
    script = range(0)
    if log.lines[start].startswith("##[group]Run "):
        end = log.until(start, _GROUP_END, min(stop - start, 2000))
        if end < stop:
            script, start = range(start, end), end + 1
    if error is None or not (log.lines[error].startswith(_ACTIONS_EXIT) or stop - error <= 12):
        return LogStep(range(start, stop), script)
    exits = log.lines[error].startswith(_ACTIONS_EXIT)
    return LogStep(range(start, error + 1 if exits else stop), script, error)


def _gitlab(log: Log) -> LogJob | None:
    verdict = log.first(_GITLAB_VERDICT, _tail(log))
    if not (verdict or _opens_with(log, "Running with gitlab-runner")):
        return None
    if verdict and verdict[1][0] == "Job succeeded":
        return LogJob("passed", (LogStep(range(len(log.lines))),))
    stop = verdict[0] if verdict else len(log.lines)
    if after := log.first(_GITLAB_AFTER, range(max(stop - 300, 0), stop)):
        stop = after[0]
    prompt = log.first(_PROMPT, range(stop - 1, -1, -1))
    start = prompt[0] + 1 if prompt else 0
    step = LogStep(range(start, stop), range(max(start - 1, 0), start), verdict and verdict[0])
    return LogJob("failed" if verdict else "unknown", (step,))


def _travis(log: Log) -> LogJob | None:
    stopped = log.first(_TRAVIS_STOP, _tail(log))
    steps: list[LogStep] = []
    start = 0
    for index, match in log.grep(" exited with ", _TRAVIS_EXIT):
        if match[1] != "0" and len(steps) < MAX_STEPS:
            steps.append(_travis_step(log, start, index))
        start = index + 1
    if stopped:
        steps.append(_travis_step(log, start, stopped[0]))
    if "Done. Your build exited with 0." in log.lines[-_TAIL:]:
        return LogJob("passed", (LogStep(range(len(log.lines))),))
    return LogJob("failed", tuple(steps)) if steps else None


def _travis_step(log: Log, start: int, verdict: int) -> LogStep:
    command = log.lines[verdict].partition('"')[2].rpartition('"')[0]
    echo = "$ " + command.removeprefix("eval ").strip()
    echoes = (index for index in range(verdict, start - 1, -1) if log.lines[index] == echo)
    if (found := next(echoes, None)) is None:
        return LogStep(range(start, verdict + 1), verdict=verdict)
    return LogStep(range(found + 1, verdict + 1), range(found, found + 1), verdict)


def _jenkins(log: Log) -> LogJob | None:
    if not (verdict := log.first(_JENKINS_VERDICT, _tail(log))):
        return None
    outcome: Outcome = "passed" if verdict[1][1] == "SUCCESS" else "failed"
    return LogJob(outcome, (LogStep(range(verdict[0] + 1), verdict=verdict[0]),))


def _tail(log: Log) -> range:
    return range(len(log.lines))[: -_TAIL - 1 : -1]


def _opens_with(log: Log, words: str) -> bool:
    return any(line.startswith(words) for line in log.lines[:_HEAD])


_SERVICES: tuple[Callable[[Log], LogJob | None], ...] = (_gitlab, _jenkins, _actions, _travis)
