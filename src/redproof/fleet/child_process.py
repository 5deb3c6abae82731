"""Run a function in a process apart: with its own variables, and blind to those of all others.

The processes are forked from one that has imported the sweeper and has never held a token, so a
beat does not pay for starting Python.
"""

import asyncio
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar, cast

GRACE_SECONDS = 5  # to remove checkouts and stop the commands that it started
_CLONE_NEWUSER = 0x10000000
_FORKS = multiprocessing.get_context("forkserver")

Result = TypeVar("Result")


class Died(Exception):
    """The process ended without an answer."""


def prepare(modules: Sequence[str], variables: Mapping[str, str]) -> None:
    """From now on this process, and so the one that it forks from, has only `variables`."""
    _set_variables(variables)
    _FORKS.set_forkserver_preload(list(modules))


async def run_apart(
    function: Callable[[], Result], variables: Mapping[str, str], *, hidden: bool
) -> Result:
    """If this is cancelled, or this process dies, the other one stops."""
    ours, theirs = _FORKS.Pipe()
    process = _FORKS.Process(target=_live, args=(theirs, function, dict(variables), hidden))
    try:
        with theirs:
            await asyncio.to_thread(process.start)
        await _readable(ours.fileno())
        return cast(Result, ours.recv())
    except (EOFError, ConnectionError):
        await _readable(process.sentinel)
        raise Died(f"exit code {process.exitcode}") from None
    finally:
        ours.close()
        if process.pid:
            with suppress(TimeoutError):
                if process.exitcode is None:
                    await asyncio.wait_for(_readable(process.sentinel), GRACE_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


async def can_hide() -> bool:
    """Whether user namespaces are to be had here."""
    with suppress(Died):
        return sys.platform == "linux" and bool(await run_apart(os.getpid, {}, hidden=True))
    return False


def _live(
    line: Connection, function: Callable[[], object], variables: dict[str, str], hidden: bool
) -> None:
    os.setsid()
    try:
        if hidden:
            _hide_others()  # before any thread, which would forbid it
    except OSError:
        sys.exit(1)
    _set_variables(variables)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt, ConnectionError):
        threading.Thread(target=_stop_when_dropped, args=(line,), daemon=True).start()
        try:
            result = function()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        line.send(result)


def _stop_when_dropped(line: Connection) -> None:
    line.poll(None)  # nothing is ever sent, so this is the other end closing
    signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _hide_others() -> None:
    """From a user namespace of its own, no process outside shows its variables or its memory."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWUSER):  # `os.unshare` needs 3.12
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _set_variables(variables: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
