"""Run the configured command on a commit, in a throwaway checkout. With no forge, this is CI."""

from msgspec.structs import replace

from redproof.config import Settings
from redproof.errors import BadInput, Denied
from redproof.fence import Fence
from redproof.git.command import Git
from redproof.loop.workspace import Workspace
from redproof.memory.remote import fetch_tip
from redproof.model.moment import timestamp
from redproof.model.sweep import Reading, SeenJob, SeenRun, Watch
from redproof.sweep import readings
from redproof.sweep.readings import storable
from redproof.sweep.session import Session

_TIMED_OUT = "timed-out"
MAX_LOG_BYTES = 32 << 20


def run_tip(session: Session, watch: Watch) -> bool:
    """Add a run of the branch's tip, unless it has had one. Whether it was added."""
    git, command = session.git, session.loop
    assert command
    tip = fetch_tip(git, watch.branch) or git.find_commit(f"refs/heads/{watch.branch}")
    if tip is None:
        raise BadInput(f"There is no branch {watch.branch!r}.", "Name one with --branch.")
    last = watch.runs[max(watch.runs)] if watch.runs else None
    if last and last.commit == tip and last.jobs[0].name == storable(command, 100):
        return False
    session.watcher.trying(f"running: {command}")
    jobs = []
    # A failure is run twice, because only a pass on the same commit can show it to be flaky.
    for attempt, (code, log) in enumerate(_runs(git, tip, command, session.settings, 2), 1):
        job = SeenJob(id=attempt, name=storable(command, 100), result="passed", attempt=attempt)
        if code != 0:
            signature, reading = _read(code, log, session.settings)
            watch.readings.setdefault(signature, reading)
            job = replace(job, result="failed", signature=signature)
        jobs.append(job)
    # By the clock, so that two runners do not give two commits one id.
    number = max(int(session.now.timestamp()), last.id + 1 if last else 0)
    watch.cursor = number
    watch.runs[number] = SeenRun(
        id=number,
        key=str(number),
        commit=tip,
        result=jobs[-1].result,
        attempt=len(jobs),
        workflow="command",
        workflow_id="command",
        title=storable(git.text("log", "-1", "--format=%s", tip), 100),
        started=timestamp(session.now),
        jobs=tuple(jobs),
        looked_up=True,
    )
    return True


def failure_on(git: Git, commit: str, command: str, settings: Settings) -> Reading | None:
    """None if it passes there."""
    code, log = _runs(git, commit, command, settings, 1)[0]
    return None if code == 0 else _read(code, log, settings)[1]


def _runs(
    git: Git, commit: str, command: str, settings: Settings, most: int
) -> list[tuple[int | None, bytes]]:
    """The exit code and output of each run, until one passes or hangs."""
    fence = Fence.load(git, commit)
    for line in filter(None, (command, settings.loop.setup, settings.loop.build)):
        if reason := fence.deny_command(line):
            raise Denied(f"`{storable(line)}` was not run: {reason}.", "The fence is final.")
    timeout = settings.loop.timeout_seconds or 60 * settings.diagnose.budget_minutes
    results: list[tuple[int | None, bytes]] = []
    with Workspace.open(git, git.root, command, settings.loop, revision=commit) as workspace:
        while len(results) < most and (not results or results[-1][0]):
            run = workspace.run(workspace.red, timeout=timeout)
            if reason := workspace.blind(run):
                raise BadInput(f"The command does not run the branch's code: {reason}")
            with run.log.open("rb") as file:
                log = file.read(MAX_LOG_BYTES).replace(bytes(run.checkout) + b"/", b"")
            results.append((run.exit_code, log))
    return results


def _read(code: int | None, log: bytes, settings: Settings) -> tuple[str, Reading]:
    if code is None:
        return _TIMED_OUT, Reading(kind="other", summary="The command timed out.", vague=True)
    signature, reading = readings.read(log, settings.triage)
    if reading.failures:
        return signature, reading
    return f"exit-{code}", replace(reading, summary=f"The command exited with code {code}.")
