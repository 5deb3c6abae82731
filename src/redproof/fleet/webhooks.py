"""Turn a forge's webhooks into beats. Checking and reading them is `serve`'s work."""

import asyncio
import os
import socket
from collections.abc import Callable

from temporalio.client import Client
from temporalio.service import RPCError

from redproof.errors import RedproofError
from redproof.fleet.connection import connected
from redproof.fleet.file import Fleet
from redproof.fleet.messages import schedule_id
from redproof.fleet.schedules import wake
from redproof.fleet.watched_file import WatchedFile
from redproof.serve.app import make_app
from redproof.serve.run import address_of, serving
from redproof.serve.webhooks import Event

_ANSWER_SECONDS = 8  # GitHub waits ten


def concerned(fleet: Fleet, event: Event) -> list[str]:
    """An event does not say which server sent it, and a beat too many is harmless."""
    if event.branch.startswith("redproof/"):
        return []
    return [
        each.name
        for each in fleet.repositories.values()
        if each.address
        and (each.address.kind, each.address.repository.lower())
        == (event.kind, event.repository.lower())
        and (not event.branch or each.branch in (None, event.branch))
    ]


async def take_webhooks(
    file: WatchedFile, secret: str, listener: socket.socket, say: Callable[[str], None]
) -> None:
    """Until interrupted."""
    loop = asyncio.get_running_loop()
    async with connected(file.current(), os.environ) as client:

        def on_event(event: Event) -> bool:
            fleet = file.current()
            waking = _wake_all(client, fleet, concerned(fleet, event))
            return asyncio.run_coroutine_threadsafe(waking, loop).result(_ANSWER_SECONDS + 1)

        with serving(make_app(secret, on_event), listener):
            say(f"Taking webhooks at {address_of(listener)}/webhook")
            await asyncio.Event().wait()


async def _wake_all(client: Client, fleet: Fleet, names: list[str]) -> bool:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return any([await wake(client, schedule_id(fleet.name, name)) for name in names])
    except (RPCError, TimeoutError):
        raise RedproofError("Temporal did not take it.", "The schedule will catch up.") from None
