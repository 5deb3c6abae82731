"""What a worker does when Temporal asks. Only an `Outcome` goes back, with every secret masked."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import msgspec
from temporalio import activity
from temporalio.client import Client, WithStartWorkflowOperation, WorkflowUpdateFailedError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from redproof.errors import BadInput, RedproofError
from redproof.fleet import schedules
from redproof.fleet.child_process import Died, run_apart
from redproof.fleet.file import Fleet
from redproof.fleet.job import run_job
from redproof.fleet.messages import TICK_REQUESTS, Order, Outcome, Spending, fleet_queue
from redproof.fleet.quota import Bucket
from redproof.fleet.repositories import Repository
from redproof.fleet.variables import Variables
from redproof.fleet.workflows import RUN_BEAT, WAKE, QuotaWorkflow
from redproof.model.moment import timestamp, utc_now

_HEARTBEATS = 6  # in the time after which a silent worker counts as dead
_QUOTA_TRIES = 3


@dataclass(frozen=True)
class Activities:
    client: Client
    fleet: Callable[[], Fleet]
    home: Path
    hidden: bool
    done: Callable[[str, Outcome], None]
    environ: Mapping[str, str] = field(repr=False)

    @activity.defn(name=WAKE)
    async def wake(self, schedule: str) -> None:
        await schedules.wake(self.client, schedule)

    @activity.defn(name=RUN_BEAT)
    async def run_beat(self, order: Order) -> Outcome:
        variables = Variables(self.fleet(), self.environ)
        pulse = asyncio.create_task(_heartbeats(order.takeover_seconds / _HEARTBEATS))
        try:
            outcome = await self._beat(order, variables)
        except Exception as error:  # raised, its text and its traceback would go into history
            said = str(error) if isinstance(error, RedproofError) else f"The worker met {error!r}."
            outcome = Outcome("error", problems=[said])
        finally:
            pulse.cancel()
        outcome = replace(outcome, ts=timestamp(utc_now()), worker=self.client.identity)
        outcome = msgspec.convert(variables.masked(asdict(outcome)), Outcome)
        self.done(order.repository, outcome)
        return outcome

    async def _beat(self, order: Order, variables: Variables) -> Outcome:
        fleet = variables.fleet
        repository = fleet.repositories.get(order.repository)
        if repository is None or repository.pool != order.pool:
            raise BadInput(
                f"This worker's {fleet.path.name} does not list it in the pool {order.pool}.",
                "Give every worker the file that was applied.",
            )
        environ = variables.of(repository)
        tick = Spending(fleet.allowance(repository), TICK_REQUESTS)
        if wait := await self.ask_quota("confirm" if order.booked else "book", repository, tick):
            return Outcome("rate-limit", limited_seconds=wait)
        job = partial(run_job, self.home, repository, order.takeover_seconds)
        try:
            async with asyncio.timeout(order.timeout_seconds):
                outcome = await run_apart(job, environ, hidden=self.hidden)
        except TimeoutError:
            raise RedproofError(
                f"The beat was stopped after {order.timeout_seconds} seconds.",
                "Raise `timeout_minutes` if it needs longer.",
            ) from None
        except Died as error:
            raise RedproofError(f"The beat's process died ({error}).", "Check memory.") from None
        # What a tick did not use is not given back: that would cost Temporal more than it saves.
        if outcome.requests > TICK_REQUESTS or outcome.limited_seconds:
            more = max(outcome.requests - TICK_REQUESTS, 0)
            spent = Spending(tick.per_hour, more, outcome.limited_seconds)
            await self.ask_quota("settle", repository, spent)
        return outcome

    async def ask_quota(self, update: str, repository: Repository, spending: Spending) -> float:
        if repository.quota is None:
            return 0
        name, tries = self.fleet().name, 0
        while True:
            start = WithStartWorkflowOperation(
                QuotaWorkflow.run,
                Bucket(),
                id=f"redproof/{name}/quota/{repository.quota}",
                task_queue=fleet_queue(name),
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
            try:
                return float(
                    await self.client.execute_update_with_start_workflow(
                        update, spending, start_workflow_operation=start
                    )
                )
            except (RPCError, WorkflowUpdateFailedError):  # it may have been ending just then
                if (tries := tries + 1) == _QUOTA_TRIES:
                    raise


async def _heartbeats(seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        activity.heartbeat()
