"""A worker: takes the beats of one pool, and a share of the fleet's timekeeping."""

import asyncio
import os
import signal
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from redproof.errors import BadInput
from redproof.fleet import child_process
from redproof.fleet.activities import Activities
from redproof.fleet.connection import connected
from redproof.fleet.file import Fleet
from redproof.fleet.messages import Outcome, fleet_queue, pool_queue
from redproof.fleet.variables import Variables
from redproof.fleet.watched_file import WatchedFile
from redproof.fleet.workflows import WORKFLOWS
from redproof.loop.scratch import cache_folder
from redproof.text import count

_PRELOADED = (
    "__main__", "redproof.fleet.child_process", "redproof.fleet.job", "redproof.sweep.act",
    "certifi", "encodings.idna", "filelock", "httpcore",  # or each beat would import them late
)  # fmt: skip
_FINISHING = timedelta(seconds=10)  # for beats under way, before they go to another worker
_STICKY = timedelta(seconds=2)  # how long a workflow waits for the worker that last ran it


async def work(
    file: WatchedFile,
    *,
    pool: str,
    jobs: int,
    home: Path | None,
    namespaces: bool,
    say: Callable[[str], None],
    done: Callable[[str, Outcome], None],
) -> None:
    """Until SIGINT or SIGTERM."""
    fleet, environ = file.current(), dict(os.environ)
    variables = Variables(fleet, environ)
    _check_pool(fleet, pool)
    home = home.absolute() if home else cache_folder("fleet", fleet.name)
    home.mkdir(parents=True, exist_ok=True)
    async with connected(fleet, environ) as client:
        for problem in _missing_tokens(variables, pool):
            say(problem)
        child_process.prepare(_PRELOADED, variables.common())
        if not (hidden := namespaces and await child_process.can_hide()):
            say("Without Linux's user namespaces, a test can read the tokens of other processes.")
        activities = Activities(client, file.current, home, hidden, done, environ)
        # Our workflows keep no state in modules, and importing them for each beat is slow.
        restrictions = SandboxRestrictions.default.with_passthrough_modules("redproof")
        timekeeper = Worker(
            client,
            task_queue=fleet_queue(fleet.name),
            workflows=WORKFLOWS,
            activities=[activities.wake],
            workflow_runner=SandboxedWorkflowRunner(restrictions=restrictions),
            sticky_queue_schedule_to_start_timeout=_STICKY,
        )
        sweeper = Worker(
            client,
            task_queue=pool_queue(fleet.name, pool),
            activities=[activities.run_beat],
            max_concurrent_activities=jobs,
            graceful_shutdown_timeout=_FINISHING,
            max_heartbeat_throttle_interval=timedelta(seconds=fleet.takeover_seconds / 4),
        )
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with timekeeper, sweeper:
            at_once = count(jobs, "beat")
            say(f"Working for the pool {pool}, {at_once} at a time, with clones in {home}.")
            await stopped.wait()
            say("Stopping. Beats that do not end now go to another worker.")


def _check_pool(fleet: Fleet, pool: str) -> None:
    pools = sorted({each.pool for each in fleet.repositories.values()})
    if pool not in pools:
        raise BadInput(
            f"No repository in {fleet.path} is in the pool {pool[:40]!r}.",
            f"Give --pool one of: {', '.join(pools)}." if pools else "List one first.",
        )


def _missing_tokens(variables: Variables, pool: str) -> list[str]:
    """Those repositories fail here; the others need not."""
    problems = set()
    for repository in variables.fleet.repositories.values():
        try:
            if repository.pool == pool:
                variables.token(repository)
        except BadInput as error:
            problems.add(str(error))
    return sorted(problems)
