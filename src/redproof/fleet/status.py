"""Where every repository stands, read from Temporal alone: no worker, clone or token is needed."""

from datetime import datetime, timedelta
from typing import Literal

import msgspec
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import (
    Client,
    ScheduleActionExecutionStartWorkflow,
    ScheduleDescription,
    WorkflowExecutionDescription,
    WorkflowFailureError,
)

from redproof.fleet import schedules
from redproof.fleet.connection import PATIENCE, for_each, unless_absent
from redproof.fleet.file import Fleet
from redproof.fleet.messages import Outcome, pool_queue
from redproof.fleet.repositories import Repository
from redproof.fleet.workflows import WAITING_FOR
from redproof.model.moment import parse_time, timestamp, utc_now

_MISSED_BEATS = 3  # after which the last one no longer says how the branch is
_POLL_GAP = timedelta(seconds=90)  # a live worker with a free place asks every minute

Schedule = Literal["on", "paused", "outdated", "missing", "unlisted"]


class Row(msgspec.Struct, frozen=True, kw_only=True):
    repository: str
    pool: str | None = None
    schedule: Schedule
    now: str = "idle"  # or: queued, running, rate-limit, lease
    verdict: str = "unknown"
    branch: str | None = None
    level: str | None = None
    paused: bool = False
    tripped: bool = False
    failures: int = 0
    worst: tuple[dict[str, str | None], ...] = ()
    awaiting_review: int = 0
    cooldown_until: str | None = None
    stop: str | None = None
    last_beat: str | None = None
    next_beat: str | None = None
    worker: str | None = None  # of the beat that is running, or else of the last
    problems: tuple[str, ...] = ()


class Status(msgspec.Struct, frozen=True, kw_only=True):
    fleet: str
    workers: dict[str, list[str]]  # by pool
    repositories: list[Row]


async def fleet_status(client: Client, fleet: Fleet, names: list[str]) -> Status:
    """Of all repositories, if `names` is empty."""
    wanted = [fleet.find(name) for name in names] or list(fleet.repositories.values())
    rows = await for_each(wanted, lambda repository: _row(client, fleet, repository))
    workers = {}
    for pool in sorted({each.pool for each in wanted}):
        busy = {r.worker for r in rows if r.pool == pool and r.now == "running" and r.worker}
        workers[pool] = sorted(busy | await _pollers(client, pool_queue(fleet.name, pool)))
    for name in [] if names else await schedules.unlisted(client, fleet):
        rows.append(Row(repository=name, schedule="unlisted"))
    return Status(fleet=fleet.name, workers=workers, repositories=rows)


def with_outcome(row: Row, last: Outcome, every_seconds: int, now: datetime) -> Row:
    """An old green is no green: the branch may have broken since."""
    age = now - (parse_time(last.ts) or now)
    is_stale = age.total_seconds() > _MISSED_BEATS * max(every_seconds, 60)
    problems = [f"No beat has ended since {last.ts}."] if is_stale else []
    return msgspec.structs.replace(
        row,
        verdict="unknown" if is_stale and last.verdict == "green" else last.verdict,
        branch=last.branch,
        level=last.level,
        paused=last.paused,
        tripped=last.tripped,
        failures=last.failures,
        worst=tuple(last.worst),
        awaiting_review=last.awaiting_review,
        cooldown_until=last.cooldown_until,
        stop=last.stop,
        last_beat=last.ts,
        worker=row.worker or last.worker or None,
        problems=(*problems, *last.problems),
    )


async def _row(client: Client, fleet: Fleet, repository: Repository) -> Row:
    row = Row(repository=repository.name, pool=repository.pool, schedule="missing")
    found = await schedules.describe(client, fleet, repository.name)
    if found is None:
        return row
    is_current, is_paused = (
        await schedules.is_current(found, fleet, repository),
        found.schedule.state.paused,
    )
    upcoming = [] if is_paused else found.info.next_action_times
    row = msgspec.structs.replace(
        row,
        schedule="paused" if is_paused else "on" if is_current else "outdated",
        next_beat=timestamp(upcoming[0]) if upcoming else None,
    )
    running, last = await _latest(client, found)
    if running:
        now, worker = await _doing(running)
        row = msgspec.structs.replace(row, now=now, worker=worker)
    return with_outcome(row, last, repository.every_seconds, utc_now()) if last else row


async def _latest(
    client: Client, schedule: ScheduleDescription
) -> tuple[WorkflowExecutionDescription | None, Outcome | None]:
    """The beat under way, and what came of the one before."""
    running = None
    for started in reversed(schedule.info.recent_actions):
        action = started.action
        assert isinstance(action, ScheduleActionExecutionStartWorkflow)
        handle = client.get_workflow_handle(
            action.workflow_id, run_id=action.first_execution_run_id, result_type=Outcome
        )
        if (found := await unless_absent(handle.describe(rpc_timeout=PATIENCE))) is None:
            break
        if found.close_time is None:
            running = found
            continue
        try:
            return running, await handle.result(rpc_timeout=PATIENCE)
        except WorkflowFailureError:
            problem = "The last beat was cancelled or ended in Temporal."
            return running, Outcome("error", timestamp(found.close_time), problems=[problem])
    return running, None


async def _doing(beat: WorkflowExecutionDescription) -> tuple[str, str | None]:
    for pending in beat.raw_description.pending_activities:
        if pending.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED:
            return "running", pending.last_worker_identity
        return "queued", None
    return await beat.memo_value(WAITING_FOR, "queued"), None


async def _pollers(client: Client, queue: str) -> set[str]:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    found = await client.workflow_service.describe_task_queue(request, timeout=PATIENCE)
    since = (utc_now() - _POLL_GAP).timestamp()
    return {each.identity for each in found.pollers if each.last_access_time.seconds > since}
