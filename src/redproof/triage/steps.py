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
    is_setup: bool = False  # the service's own preparation: nothing of the project's has run
    is_lost: bool = False  # the service's last word is that it cannot reach the job's machine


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
_GITLAB_LOST = re.compile(r"WARNING: Getting job pod status ")
_PROMPT = re.compile(r"\$ ")
_JENKINS_VERDICT = re.compile(r"Finished: (SUCCESS|FAILURE|UNSTABLE|ABORTED)$")
_AZURE_STEP = re.compile(r"##\[section\]Starting: ")
_AZURE_SCRIPT = re.compile(r"Script contents:")
_AZURE_OUTPUT = re.compile(r"=+ Starting Command Output =+$")
_AZURE_BANNER = re.compile(r"={20,}$")
_BUILDKITE_EXIT = re.compile(
    r"\W*Error: The command exited with status|\W*Exited with status -1 \("
)
_BUILDKITE_COMMAND = re.compile(r"~~~ .*Running (?:commands?|script|(?:\S+ )+command hook)$")
_CIRCLE_EXIT = re.compile(
    r"Exited with code (?:exit status )?\d+$|Too long with no output"
    r"|CircleCI received exit code (\d+)"
)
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
    if log.lines[start].startswith("Current runner version"):
        return LogStep(range(start, stop), verdict=error, is_setup=True)
    exits = log.lines[error].startswith(_ACTIONS_EXIT)
    return LogStep(range(start, error + 1 if exits else stop), script, error)


def _gitlab(log: Log) -> LogJob | None:
    verdict = log.first(_GITLAB_VERDICT, _tail(log))
    if not (verdict or _opens_with(log, "Running with gitlab-runner")):
        return None
    if verdict and verdict[1][0] == "Job succeeded":
        return LogJob("passed", (LogStep(range(len(log.lines))),))
    lost = None if verdict else log.first(_GITLAB_LOST, _tail(log)[:2])
    verdict = verdict or lost
    stop = verdict[0] if verdict else len(log.lines)
    if after := log.first(_GITLAB_AFTER, range(max(stop - 300, 0), stop)):
        stop = after[0]
    prompt = log.first(_PROMPT, range(stop - 1, -1, -1))
    start = prompt[0] + 1 if prompt else 0
    is_setup = not prompt and _opens_with(log, "Running with gitlab-runner")
    script = range(max(start - 1, 0), start)
    step = LogStep(range(start, stop), script, verdict and verdict[0], is_setup, bool(lost))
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


def _azure(log: Log) -> LogJob | None:
    marks = [index for index in log.having("##[") if log.lines[index].startswith("##[")]
    bounds = [index for index in marks if _AZURE_STEP.match(log.lines[index])]
    if not bounds:
        return None
    bounds = sorted({0, *bounds, len(log.lines)})
    errors = {bisect_right(bounds, i): i for i in marks if log.lines[i].startswith("##[error]")}
    steps = [
        _azure_step(log, range(bounds[after - 1], error + 1))
        for after, error in islice(errors.items(), MAX_STEPS)
    ]
    if steps:
        return LogJob("failed", tuple(steps))
    # One task's log ends as a whole job's does, and a task may fail without a marked error.
    passed = "##[section]Finishing: Finalize Job" in log.lines[-_TAIL:]
    return LogJob("passed" if passed else "unknown", (LogStep(range(len(log.lines))),))


def _azure_step(log: Log, span: range) -> LogStep:
    """A task opens with a banner that describes it, and then perhaps its script."""
    banner = [index for index in span[:12] if _AZURE_BANNER.match(log.lines[index])]
    start = banner[-1] + 1 if banner else span.start + 1
    script = range(0)
    if output := log.first(_AZURE_OUTPUT, range(start, span.stop)[:200]):
        if contents := log.first(_AZURE_SCRIPT, range(start, output[0])):
            script = range(contents[0] + 1, output[0])
        start = output[0] + 1
    return LogStep(range(min(start, span[-1]), span.stop), script, span[-1])


def _buildkite(log: Log) -> LogJob | None:
    """Hooks run after the command, so its verdict may be far from the end."""
    if not (found := next(log.grep("xited with status", _BUILDKITE_EXIT), None)):
        return None
    verdict = found[0]
    heading = log.first(_BUILDKITE_COMMAND, range(verdict, -1, -1))
    prompt = heading and log.first(_PROMPT, range(heading[0] + 1, verdict)[:3])
    script = range(prompt[0], prompt[0] + 1) if prompt else range(0)
    start = script.stop or (heading[0] + 1 if heading else 0)
    return LogJob("failed", (LogStep(range(start, verdict + 1), script, verdict),))


def _circle(log: Log) -> LogJob | None:
    """Each step's output opens with its shell and its script."""
    words = ("Exited with", "no output", "received exit")
    ends = [found for word in words for found in log.grep(word, _CIRCLE_EXIT)]
    # Any program may say that it exited, so the words count only in CircleCI's own frame.
    framed = _opens_with(log, "#!/") or any(match[1] for _, match in ends)
    if not (framed and (failed := [index for index, match in ends if match[1] != "0"])):
        return None
    verdict = min(failed)
    shell = next((i for i in range(verdict, -1, -1) if log.lines[i].lstrip().startswith("#!/")), -2)
    script = range(shell + 1, shell + 2) if 0 <= shell < verdict - 1 else range(0)
    return LogJob("failed", (LogStep(range(script.stop, verdict + 1), script, verdict),))


def _tail(log: Log) -> range:
    return range(len(log.lines))[: -_TAIL - 1 : -1]


def _opens_with(log: Log, words: str) -> bool:
    return any(line.startswith(words) for line in log.lines[:_HEAD])


_SERVICES: tuple[Callable[[Log], LogJob | None], ...] = (
    _gitlab,
    _jenkins,
    _azure,
    _actions,
    _travis,
    _buildkite,
    _circle,
)
