"""Run one redproof command for a tool.

A process of its own can be cancelled, cleans up as it does on Ctrl-C, and cannot write to the wire.
"""

import json
import os
import sys
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, Process
from mcp.server.mcpserver.exceptions import ToolError

from redproof.errors import Exit
from redproof.model.journal import CHAIN_VARIABLE
from redproof.redact import redact, redact_fields
from redproof.text import printable

Progress = Callable[[str], Awaitable[None]]

BEAT_SECONDS = 25
_CLEAN_UP_SECONDS = 20
_ANSWERS = (Exit.DONE, Exit.STOP, Exit.BREAKER)


async def run(
    folder: Path,
    words: Sequence[str],
    *,
    stdin: str = "",
    progress: Progress | None = None,
    may_be_silent: bool = False,
) -> list[dict[str, Any]]:
    """The command's lines of JSON, redacted. A stop is an answer; an error is a ToolError."""
    try:
        process = await anyio.open_process(
            [sys.executable, "-P", "-m", "redproof", *words],
            cwd=folder,
            # The mark denies people's decisions to the command, and to all that it starts.
            env={**os.environ, CHAIN_VARIABLE: "1"},
        )
    except (OSError, ValueError) as error:  # an argument is too long, or holds a NUL
        raise ToolError(_clean(f"The command could not be started: {error}.")) from None
    said: deque[str] = deque(maxlen=2)  # an error is its problem, then its next step
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_feed, process, stdin)
            tasks.start_soon(_listen, process, said, progress)
            beating = anyio.CancelScope()
            tasks.start_soon(_beat, beating, progress)
            lines = [line async for line in _lines(process.stdout)]
            beating.cancel()
        code = await process.wait()
    finally:
        await _end(process)
    if code not in _ANSWERS or not (lines or (may_be_silent and code == Exit.DONE)):
        raise ToolError("\n".join(said) or f"redproof ended with exit code {code}.")
    return [redact_fields(json.loads(line)) for line in lines]


async def _beat(scope: anyio.CancelScope, progress: Progress | None) -> None:
    """A client gives up on a call that stays silent, and one run of a suite may be long."""
    with scope:
        while progress:
            await anyio.sleep(BEAT_SECONDS)
            await progress("Still running.")


async def _feed(process: Process, text: str) -> None:
    assert process.stdin
    with suppress(anyio.BrokenResourceError, OSError):  # it ended first, and will say why
        await process.stdin.send(text.encode(errors="replace"))
        await process.stdin.aclose()


async def _listen(process: Process, said: deque[str], progress: Progress | None) -> None:
    async for line in _lines(process.stderr):
        text = _clean(line.decode(errors="replace")).strip()
        if text.startswith("redproof: "):
            said.clear()
        said.append(text.removeprefix("redproof: "))
        if progress:
            await progress(text)


async def _lines(stream: ByteReceiveStream | None) -> AsyncIterator[bytes]:
    assert stream
    rest = b""
    async for chunk in stream:
        *whole, rest = (rest + chunk).split(b"\n")
        for line in filter(bytes.strip, whole):
            yield line


async def _end(process: Process) -> None:
    with anyio.CancelScope(shield=True), suppress(ProcessLookupError):
        if process.returncode is None:
            process.terminate()
            with anyio.move_on_after(_CLEAN_UP_SECONDS):
                await process.wait()
        if process.returncode is None:
            process.kill()
        await process.aclose()


def _clean(text: str) -> str:
    return printable(redact(text))
