"""What happened in a turn, for the Stop hook to judge. No prompt, command or code is kept.

The notes live in the cache, and last until the turn is judged.
"""

import os
import time

from redproof.agents import places, session

FORMAT_VERSION = 1
_KEPT_SECONDS = 7 * 24 * 3600


def note_prompt(event: dict[str, object]) -> None:
    from redproof.agents.intent import cues_in

    prompt = event.get("prompt")
    if not isinstance(prompt, str):
        raise ValueError("the event has no `prompt`")
    if (cues := cues_in(prompt)) is None:
        return
    # A prompt that interrupts the agent's edits adds to their turn.
    if not any(b'"file_path"' in line for line in read(event)):
        clear(event)
    add(event, {"cues": cues})


def note_command(event: dict[str, object], passed: bool) -> None:
    given = event.get("tool_input")
    if not isinstance(given, dict) or not isinstance(command := given.get("command"), str):
        return
    if given.get("run_in_background") or event.get("is_interrupt"):
        return
    # The same check is often run again with other options, or with its output cut short.
    words = command.partition("|")[0].split()
    essence = " ".join(word for word in words if not word.startswith(("-", "2>")))
    add(event, {"command": places.checksum(f"{event['session_id']} {essence}"), "passed": passed})


def add(event: dict[str, object], note: dict[str, object]) -> None:
    os.makedirs(os.path.dirname(path := _path(event)), 0o700, exist_ok=True)
    session.append(path, {"version": FORMAT_VERSION} | note)


def read(event: dict[str, object]) -> list[bytes]:
    return session.read_lines(_path(event))


def clear(event: dict[str, object]) -> None:
    """Also the notes of sessions that ended long ago, in the middle of a turn."""
    if not os.path.isdir(folder := os.path.dirname(own := _path(event))):
        return
    for entry in os.scandir(folder):
        try:
            if entry.path == own or time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                os.unlink(entry.path)
        except FileNotFoundError:
            continue  # another session was first


def _path(event: dict[str, object]) -> str:
    return os.path.join(places.hooks_folder(), "turns", f"{session.file_name(event)}.jsonl")
