"""The log of what the fence denied, or in shadow mode would have denied."""

import os
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import msgspec

from redproof.agents import places
from redproof.agents.guard.project import GuardedProject
from redproof.model.moment import timestamp, utc_now
from redproof.redact import redact
from redproof.text import printable

NAME = "denials.jsonl"
MAX_BYTES = 4 << 20  # then the file is set aside, replacing the one set aside before
_MAX_CHARACTERS = 2000


class Denial(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    ts: str
    session_id: str
    tool: str
    call: str  # the command, or the path; never what an edit holds
    reason: str
    enforced: bool


def shown(text: str) -> str:
    # Cut after redacting, since half a secret is no longer recognised.
    return printable(redact(text[: 20 * _MAX_CHARACTERS]))[:_MAX_CHARACTERS]


def log(folder: str, event: dict[str, object], reason: str, *, enforced: bool) -> None:
    given = event.get("tool_input")
    fields = given if isinstance(given, dict) else {}
    call = fields.get("command") or fields.get("file_path") or fields.get("notebook_path")
    denial = Denial(
        ts=timestamp(utc_now()),
        session_id=shown(str(event.get("session_id", ""))),
        tool=shown(str(event.get("tool_name", ""))),
        call=shown(str(call or "")),
        reason=shown(reason),
        enforced=enforced,
    )
    path = Path(folder, NAME)
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if path.stat().st_size > MAX_BYTES:
            path.replace(path.with_suffix(".old.jsonl"))
    # One appending write, so that hooks running at once do not mix their lines.
    with open(places.open_own(str(path), os.O_WRONLY | os.O_CREAT | os.O_APPEND), "wb", 0) as file:
        file.write(msgspec.json.encode(denial) + b"\n")


def recent(root: Path, within: timedelta = timedelta(days=1)) -> list[Denial]:
    """Oldest first. A line that cannot be read is passed over."""
    since, found = timestamp(utc_now() - within), []
    with suppress(OSError):
        path = Path(GuardedProject(places.project_root(str(root))).private, NAME)
        for line in places.read_file(str(path), 2 * MAX_BYTES).splitlines():
            with suppress(ValueError, msgspec.DecodeError):
                found.append(msgspec.json.decode(line, type=Denial))
    return [denial for denial in found if denial.ts >= since]
