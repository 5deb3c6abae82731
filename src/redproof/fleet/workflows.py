"""When beats run. What a beat does is the sweeper's business, and none of it is decided here.

A repository's schedule starts all its beats, also those that a webhook or a cooldown asks for. It
runs one at a time and keeps one more waiting, and each is a short workflow of its own.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from redproof.fleet import quota
from redproof.fleet.messages import Alarm, Order, Outcome, Spending, pool_queue, schedule_id

RUN_BEAT, WAKE = "redproof.run_beat", "redproof.wake"
WAITING_FOR = "waiting_for"  # a memo, which `status` can read while no worker runs
MAX_ROUNDS = 8  # after which the schedule's next beat carries on
MAX_WORKERS_LOST = 5
MAX_QUOTA_EVENTS = 1000
_UNCLAIMED = timedelta(hours=1)
_LEASE_LOOKS = 3  # in the time that a lease takes to lapse


@workflow.defn(name="redproof.beat")
class BeatWorkflow:
    @workflow.run
    async def run(self, order: Order) -> Outcome:
        outcome = await _attempt(order)
        for _ in range(MAX_ROUNDS - 1):
            if outcome.limited_seconds:
                await _wait("rate-limit", outcome.limited_seconds)
            elif outcome.waiting:
                await _wait("lease", order.takeover_seconds / _LEASE_LOOKS)
            else:
                break
            outcome = await _attempt(replace(order, booked=outcome.stop == "rate-limit"))
        return outcome


async def _attempt(order: Order) -> Outcome:
    try:
        outcome: Outcome = await workflow.execute_activity(
            RUN_BEAT,
            order,
            result_type=Outcome,
            task_queue=pool_queue(order.fleet, order.pool),
            schedule_to_start_timeout=_UNCLAIMED,
            # The worker stops a beat at its time-out itself, and says so.
            start_to_close_timeout=timedelta(seconds=order.timeout_seconds + 120),
            heartbeat_timeout=timedelta(seconds=order.takeover_seconds),
            retry_policy=RetryPolicy(maximum_attempts=MAX_WORKERS_LOST),
        )
    except exceptions.ActivityError as error:
        if isinstance(error.cause, exceptions.CancelledError):
            raise
        ts = f"{workflow.now():%Y-%m-%dT%H:%M:%SZ}"
        return Outcome("error", ts, problems=[_why_lost(error, order)])
    if outcome.cooldown_until:
        await _set_alarm(order, outcome)
    return outcome


def _why_lost(error: exceptions.ActivityError, order: Order) -> str:
    if getattr(error.cause, "type", None) == exceptions.TimeoutType.SCHEDULE_TO_START:
        return f"No worker of the pool {order.pool} was free for an hour. Start more of them."
    return f"{MAX_WORKERS_LOST} workers in a row were lost during this beat. Read their logs."


async def _wait(reason: str, seconds: float) -> None:
    workflow.upsert_memo({WAITING_FOR: reason})
    await workflow.sleep(seconds)


async def _set_alarm(order: Order, outcome: Outcome) -> None:
    # Every beat of a cooldown reports it; the id makes one timer of them.
    with suppress(exceptions.WorkflowAlreadyStartedError):
        await workflow.start_child_workflow(
            CooldownWorkflow.run,
            Alarm(schedule_id(order.fleet, order.repository), outcome.cooldown_seconds + 1),
            id=f"redproof/{order.fleet}/cooldown/{order.repository}/{outcome.cooldown_until}",
            parent_close_policy=workflow.ParentClosePolicy.ABANDON,
        )


@workflow.defn(name="redproof.cooldown")
class CooldownWorkflow:
    """Only asks for a beat. The deadline that counts is the one on the state branch."""

    @workflow.run
    async def run(self, alarm: Alarm) -> None:
        await workflow.sleep(alarm.seconds)
        await workflow.execute_activity(
            WAKE, alarm.schedule, start_to_close_timeout=timedelta(seconds=30)
        )


@workflow.defn(name="redproof.quota")
class QuotaWorkflow:
    """One for each token, while it is in use."""

    @workflow.init
    def __init__(self, bucket: quota.Bucket) -> None:
        self._bucket = bucket

    @workflow.run
    async def run(self, bucket: quota.Bucket) -> None:
        while (left := self._needed_until() - workflow.time()) > 0:
            with suppress(TimeoutError):
                await workflow.wait_condition(_is_long, timeout=left)
                workflow.continue_as_new(self._bucket)

    def _needed_until(self) -> float:
        began = workflow.info().start_time.timestamp()
        return max(began, self._bucket.paid_at, self._bucket.closed_until) + quota.HOUR

    @workflow.update
    def book(self, wanted: Spending) -> float:
        self._bucket, seconds = quota.book(self._bucket, wanted, workflow.time())
        return seconds

    @workflow.update
    def confirm(self, wanted: Spending) -> float:
        self._bucket, seconds = quota.confirm(self._bucket, wanted, workflow.time())
        return seconds

    # Not a signal: a steady flow of those can keep a workflow from ever continuing as new.
    @workflow.update
    def settle(self, spent: Spending) -> float:
        self._bucket = quota.settle(self._bucket, spent, workflow.time())
        return 0


def _is_long() -> bool:
    info = workflow.info()
    return (
        info.get_current_history_length() > MAX_QUOTA_EVENTS or info.is_continue_as_new_suggested()
    )


WORKFLOWS = (BeatWorkflow, CooldownWorkflow, QuotaWorkflow)
