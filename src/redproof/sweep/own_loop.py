"""Run the configured command on a commit, in a throwaway checkout. With no forge, this is CI."""

from msgspec.structs import replace

from redproof.config import Settings
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.loop.outcome import Outcome
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace
from redproof.memory.remote import fetch_tip
from redproof.model.moment import timestamp
from redproof.model.request import Request
from redproof.model.sweep import Reading, SeenJob, SeenRun, Watch
from redproof.sweep import readings
from redproof.sweep.editions import keep_reading
from redproof.sweep.readings import storable
from redproof.sweep.session import Session

_TIMED_OUT = "timed-out"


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
    for attempt, outcome in enumerate(
        _runs(git, tip, Request(command=command), session.settings, 2), 1
    ):
        job = SeenJob(id=attempt, name=storable(command, 100), result="passed", attempt=attempt)
        if outcome.exit_code != 0:
            signature = keep_reading(watch, *_read(outcome, session.settings))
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


def failure_on(git: Git, commit: str, request: Request, settings: Settings) -> Reading | None:
    """None if it passes there."""
    outcome = _runs(git, commit, request, settings, 1)[0]
    return None if outcome.exit_code == 0 else _read(outcome, settings)[1]


def _runs(git: Git, commit: str, request: Request, settings: Settings, most: int) -> list[Outcome]:
    """Until one passes or hangs."""
    outcomes: list[Outcome] = []
    with (
        Snapshot.take(git, git.root, commit) as snapshot,
        Workspace.open(
            snapshot,
            request.command,
            request.applied_to(settings),
            withhold_tokens=True,
            replay=request.replay,
        ) as workspace,
    ):
        while len(outcomes) < most and (not outcomes or outcomes[-1].exit_code):
            outcome = workspace.run(workspace.red, timeout=workspace.timeout(share=1))
            if outcome.blind:
                raise BadInput(f"The command does not run the branch's code: {outcome.blind}")
            outcomes.append(outcome)
    return outcomes


def _read(outcome: Outcome, settings: Settings) -> tuple[str, Reading]:
    code = outcome.exit_code
    if code is None:
        return _TIMED_OUT, Reading(kind="other", summary="The command timed out.", vague=True)
    signature, reading = readings.read(outcome.text.encode(), settings.triage)
    if reading.failures:
        return signature, reading
    return f"exit-{code}", replace(reading, summary=f"The command exited with code {code}.")
