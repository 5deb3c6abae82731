"""A session's two files in the temp folder: the armed fixes, and their classifications."""

import json
import os

from redproof.agents import places

_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.")
_MAX_ID = 128
PREFIXES = ("redproof-armed-", "redproof-classification-", "massu-classification-")


class Session:
    def __init__(self, event: dict[str, object], root: str) -> None:
        if (name := file_name(event)) != event["session_id"]:
            message = f"A session_id was no plain name, so its files were named after {name}."
            places.note_trouble(root, "session", message)
        armed, ours, massu = (
            os.path.join(places.temp_folder(), f"{prefix}{name}.jsonl") for prefix in PREFIXES
        )
        self.armed = armed
        self.classifications = massu if os.path.exists(os.path.join(root, places.MASSU)) else ours


def file_name(event: dict[str, object]) -> str:
    given = event.get("session_id")
    if not isinstance(given, str) or not given:
        raise ValueError("the event has no session_id")
    is_plain = len(given) <= _MAX_ID and _PLAIN.issuperset(given)
    return given if is_plain else f"unsafe-{places.checksum(given):08x}"


def append(path: str, record: dict[str, object]) -> None:
    """One write in append mode, so that hooks running at once cannot mix their lines."""
    descriptor = places.open_own(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        os.write(descriptor, json.dumps(record).encode() + b"\n")
    finally:
        os.close(descriptor)


def read_lines(path: str) -> list[bytes]:
    try:
        descriptor = places.open_own(path, os.O_RDONLY)
    except FileNotFoundError:
        return []
    with open(descriptor, "rb") as file:
        return file.readlines()
