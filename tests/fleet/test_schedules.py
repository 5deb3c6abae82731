"""Temporal's side alone: a real server, with the beat itself scripted."""

import asyncio
import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

pytest.importorskip("temporalio")

from temporalio import activity
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from fleet_support import Site, until
from redproof.cli.app import build_app
from redproof.fleet import workflows
from redproof.fleet.activities import Activities
from redproof.fleet.messages import Order, Outcome, Spending, fleet_queue, pool_queue, schedule_id
from redproof.fleet.status import Row, with_outcome
from redproof.model.moment import timestamp, utc_now


def run(site, *words):
    return CliRunner().invoke(build_app(), ["fleet", *words, "--file", str(site.file)])


def is_listed(site, name):
    async def ids(client):
        return [each.id async for each in await client.list_schedules()]

    return schedule_id(site.name, name) in site.run(ids(site.client))


def test_apply_makes_updates_and_removes_and_can_be_repeated(site):
    neighbour = Site(site.folder / "other", site.address, f"{site.name}0", site.hub)
    neighbour.list("octo/a")
    neighbour.apply()
    for name in ("octo/a", "octo/b", "octo/c"):
        site.list(name)
    site.write()
    assert run(site, "apply", "--dry-run").stdout.endswith("Nothing was done: a dry run.\n")
    assert "has no schedule" in str(run(site, "wake", "octo/a").exception)
    assert run(site, "apply").stdout.endswith("3 created.\n")
    assert set(site.apply().values()) == {"unchanged"}
    until(lambda: is_listed(site, "octo/c"))

    site.run(site.client.get_schedule_handle(schedule_id(site.name, "octo/b")).pause())
    site.list("octo/a", every_minutes=60)
    site.list("octo/b", pool="java")
    del site.listed["octo/c"]
    site.list("octo/d")
    site.write()
    rows = json.loads(run(site, "status", "--json").stdout)["repositories"]
    assert [row["schedule"] for row in rows] == ["outdated", "paused", "missing", "unlisted"]
    changes = {"octo/a": "updated", "octo/b": "updated", "octo/d": "created", "octo/c": "removed"}
    assert site.apply(dry_run=True) == site.apply() == changes
    assert site.apply() == dict.fromkeys(site.listed, "unchanged")
    assert site.row("octo/b").schedule == "paused"
    with neighbour:
        assert neighbour.apply() == {"octo/a": "unchanged"}

    shown = run(site, "status")
    assert shown.exit_code == 1
    assert "redproof fleet worker --pool java" in shown.stdout
    assert "lists no repository 'octo/z'" in str(run(site, "wake", "octo/z").exception)


def test_a_namespace_that_is_not_there_is_named(site, monkeypatch):
    site.write()
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "elsewhere")
    assert "elsewhere is not found. Create the namespace" in str(run(site, "status").exception)


def worker_for(site, *activities, queue=None):
    return Worker(
        site.client,
        task_queue=queue or fleet_queue(site.name),
        workflows=[] if queue else workflows.WORKFLOWS,
        activities=activities,
        workflow_runner=UnsandboxedWorkflowRunner(),
    )


def test_a_beat_that_can_never_go_on_ends_with_a_short_history(site):
    orders = []

    @activity.defn(name=workflows.RUN_BEAT)
    async def never(order: Order) -> Outcome:
        orders.append(order)
        return Outcome("rate-limit", limited_seconds=0.01)

    async def beat(client):
        async with worker_for(site), worker_for(site, never, queue=pool_queue(site.name, "p")):
            order, queue = Order(site.name, "a", "p", 30, 60), fleet_queue(site.name)
            handle = await client.start_workflow(
                workflows.BeatWorkflow.run, order, id=site.name, task_queue=queue
            )
            return await handle.result(), await handle.fetch_history()

    outcome, history = site.run(beat(site.client))
    assert outcome.stop == "rate-limit"
    assert [order.booked for order in orders] == [False] + [True] * (workflows.MAX_ROUNDS - 1)
    assert len(history.events) < 110


def test_a_busy_token_starts_new_histories_and_forgets_nothing(site, monkeypatch):
    monkeypatch.setattr(workflows, "MAX_QUOTA_EVENTS", 20)
    site.list("octo/a")
    site.write()
    fleet = site.fleet
    ours = Activities(site.client, lambda: fleet, site.folder, False, print, {})

    async def three_askers():
        async def ask():
            return [await ours.ask_quota("book", fleet.find("octo/a"), tick) for _ in range(8)]

        tick = Spending(per_hour=20, requests=2)  # one turn in 400 seconds
        async with worker_for(site):
            return await asyncio.gather(ask(), ask(), ask())

    waits = sorted(wait for waits in site.run(three_askers()) for wait in waits)
    assert [round(wait / 400) for wait in waits] == list(range(24))
    histories = until(lambda: (found := site.histories("quota")) and len(found) > 1 and found)
    assert max(len(history.events) for history in histories) < 50


def test_an_old_green_is_not_shown_as_green():
    row, now = Row(repository="a", schedule="on"), utc_now()
    last = Outcome("quiet", timestamp(now), verdict="green")
    assert with_outcome(row, last, 600, now + timedelta(minutes=29)).verdict == "green"
    stale = with_outcome(row, last, 600, now + timedelta(minutes=31))
    assert (stale.verdict, stale.problems) == ("unknown", (f"No beat has ended since {last.ts}.",))
