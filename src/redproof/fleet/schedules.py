"""Make Temporal's schedules match the fleet file, and ask one for a beat."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleDescription,
    ScheduleIntervalSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
    ScheduleUpdateInput,
)

from redproof.fleet.connection import PATIENCE, for_each, unless_absent
from redproof.fleet.file import Fleet
from redproof.fleet.messages import Order, fleet_queue, schedule_id
from redproof.fleet.repositories import Repository
from redproof.fleet.workflows import BeatWorkflow

# One beat at a time. However many are asked for meanwhile, one more follows.
_OVERLAP = ScheduleOverlapPolicy.BUFFER_ONE

Change = Literal["created", "updated", "removed", "unchanged"]


@dataclass(frozen=True)
class Applied:
    repository: str
    change: Change


async def apply(client: Client, fleet: Fleet, *, dry_run: bool = False) -> list[Applied]:
    async def put(repository: Repository) -> Applied:
        return Applied(repository.name, await _put(client, fleet, repository, dry_run))

    async def remove(name: str) -> Applied:
        if not dry_run:
            await unless_absent(client.get_schedule_handle(schedule_id(fleet.name, name)).delete())
        return Applied(name, "removed")

    kept = await for_each(fleet.repositories.values(), put)
    return kept + await for_each(await unlisted(client, fleet), remove)


async def unlisted(client: Client, fleet: Fleet) -> list[str]:
    """The repositories that have a schedule of this fleet's, and are not in its file."""
    prefix = schedule_id(fleet.name, "")
    ids = [each.id async for each in await client.list_schedules() if each.id.startswith(prefix)]
    names = sorted({each.removeprefix(prefix) for each in ids} - fleet.repositories.keys())
    # The list lags behind a deletion.
    found = await for_each(names, lambda name: describe(client, fleet, name))
    return [name for name, schedule in zip(names, found, strict=True) if schedule]


async def describe(client: Client, fleet: Fleet, name: str) -> ScheduleDescription | None:
    handle = client.get_schedule_handle(schedule_id(fleet.name, name))
    return await unless_absent(handle.describe(rpc_timeout=PATIENCE))


async def wake(client: Client, schedule: str) -> bool:
    """False if there is no such schedule."""

    async def trigger() -> bool:
        await client.get_schedule_handle(schedule).trigger(overlap=_OVERLAP, rpc_timeout=PATIENCE)
        return True

    return bool(await unless_absent(trigger()))


async def is_current(found: ScheduleDescription, fleet: Fleet, repository: Repository) -> bool:
    action = found.schedule.action
    return (
        isinstance(action, ScheduleActionStartWorkflow)
        and list(found.schedule.spec.intervals) == [_interval(repository)]
        and found.schedule.policy.overlap == _OVERLAP
        and await found.data_converter.decode(action.args, [Order]) == [_order(fleet, repository)]
    )


async def _put(client: Client, fleet: Fleet, repository: Repository, dry_run: bool) -> Change:
    name = schedule_id(fleet.name, repository.name)
    wanted = Schedule(
        action=ScheduleActionStartWorkflow(
            BeatWorkflow.run, _order(fleet, repository), id=name, task_queue=fleet_queue(fleet.name)
        ),
        spec=ScheduleSpec(intervals=[_interval(repository)]),
        # After an outage one beat sees all that the missed ones would have.
        policy=SchedulePolicy(
            overlap=_OVERLAP, catchup_window=timedelta(seconds=max(repository.every_seconds, 10))
        ),
    )

    def keeping_its_pause(now: ScheduleUpdateInput) -> ScheduleUpdate:
        return ScheduleUpdate(replace(wanted, state=now.description.schedule.state))

    found = await describe(client, fleet, repository.name)
    if found and await is_current(found, fleet, repository):
        return "unchanged"
    if found and not dry_run:
        await client.get_schedule_handle(name).update(keeping_its_pause)
    elif not dry_run:
        with suppress(ScheduleAlreadyRunningError):  # another `apply` got there first
            await client.create_schedule(name, wanted, trigger_immediately=True)
    return "updated" if found else "created"


def _order(fleet: Fleet, repository: Repository) -> Order:
    times = (fleet.takeover_seconds, repository.timeout_seconds)
    return Order(fleet.name, repository.name, repository.pool, *times)


def _interval(repository: Repository) -> ScheduleIntervalSpec:
    """Each has its own second of the interval, so that a fleet does not beat all at once."""
    offset = zlib.crc32(repository.name.encode()) % repository.every_seconds
    return ScheduleIntervalSpec(
        timedelta(seconds=repository.every_seconds), timedelta(seconds=offset)
    )
