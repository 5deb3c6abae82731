"""`redproof hook`: read one event of a coding agent from stdin, and hand it to its hook.

The agent waits for this after every edit, so each hook is imported only when its event comes.
"""

import gc
import json
import os
import sys

MAX_EVENT_BYTES = 64 << 20
_DENY = 2  # the only exit code that stops a tool call
_LARGE_EVENT_BYTES = 32 << 10
_PROCESSOR_SECONDS = 0.7


class _TooSlow(Exception):
    pass


def main() -> int:
    data = b""
    try:
        data = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
        event = _parse(data)
    except Exception as error:
        _note({}, error)
        return _deny("it cannot read the event") if _looks_like_pre_tool_use(data) else 0
    name = event["hook_event_name"]
    if name == "PreToolUse":
        return _guard(event)
    try:
        if name == "PostToolUse":
            _edit(event, is_large=len(data) > _LARGE_EVENT_BYTES)
        elif name == "PostToolUseFailure":
            from redproof.agents.notes import note_command

            note_command(event, passed=False)
        elif name == "UserPromptSubmit":
            from redproof.agents.notes import note_prompt

            note_prompt(event)
        elif name == "Stop":
            from redproof.agents.stop_hook import stop

            stop(event)
    except Exception as error:  # paperwork must never hold up the agent
        _note(event, error)
    return 0


def run() -> None:
    """As the whole process. It lives too briefly to gain from collecting garbage or cleaning up."""
    gc.disable()
    code = main()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)


def _edit(event: dict[str, object], is_large: bool) -> None:
    """The limit is not on the clock: on a busy machine that would cost fixes their lines."""
    from redproof.agents.edit_hook import post_tool_use

    if not is_large or sys.platform == "win32":
        return post_tool_use(event)
    import signal

    def give_up(number: int, frame: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGPROF, give_up)
    try:
        signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
        return post_tool_use(event)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _parse(data: bytes) -> dict[str, object]:
    if len(data) > MAX_EVENT_BYTES:
        raise ValueError("too large")
    event: dict[str, object] = json.loads(data.decode(json.detect_encoding(data), "replace"))
    if not isinstance(event["hook_event_name"], str):
        raise TypeError("no event name")
    return event


def _looks_like_pre_tool_use(data: bytes) -> bool:
    """By the first event name in it: the text of an edit may mention any other."""
    import re

    text = data.replace(b"\0", b"")
    named = re.search(rb"""hook_event_name["']?\s*:[\s\["']*(\w+)""", text)
    return named[1] == b"PreToolUse" if named else b"PreToolUse" in text


def _guard(event: dict[str, object]) -> int:
    try:
        from redproof.agents.guard import pre_tool_use

        return pre_tool_use(event)
    except BaseException as error:  # any other exit would let the call through
        return _deny(f"it failed itself ({type(error).__name__})")


def _note(event: dict[str, object], error: Exception) -> None:
    from contextlib import suppress

    from redproof.agents import places

    if isinstance(error, OSError):
        kind, message = "file", f"A hook could not use {error.filename}: {error.strerror}."
    elif isinstance(error, _TooSlow):
        kind, message = "time", "The edit hook gave up on an edit that took too long to read."
    else:  # its own words may quote the edit, and so a secret
        kind, message = "event", f"A hook passed over a malformed event ({type(error).__name__})."
    with suppress(Exception):
        places.note_trouble(places.root_of(event), kind, message)


def _deny(why: str) -> int:
    print(f"redproof's fence denies this call: {why}. Run `redproof doctor`.", file=sys.stderr)
    return _DENY
