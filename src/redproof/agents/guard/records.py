"""What an agent may add to the incident file."""

import re
from collections.abc import Iterable
from typing import Any

from redproof.agents.guard.calls import UNKNOWN, Write
from redproof.errors import Denied
from redproof.memory import jsonl
from redproof.model.incident import could_make_known, read_incident

_HOW = "Save the record as JSON in a file, then run `redproof memory add FILE` as a second command."


def check_change(old: str, write: Write) -> None:
    if write.kind == "append":
        added = write.text
    else:
        kept, new = old.replace("\r\n", "\n").rstrip("\n"), write.text.replace("\r\n", "\n")
        if write.kind == "remove" or (kept and not new.startswith(kept)):
            raise Denied(
                "it would rewrite the incident file, which may only be appended to.",
                "To withdraw a record, add one whose `corrects` names it.",
            )
        added = new[len(kept) :]
    # A line at a time, as the file is read: a broken line would stop the gate until a person came.
    lines = re.split(r"[\r\n]", _at_worst(added))
    _check(entry.record for line in lines for entry in jsonl.parse_line(0, line))


def check_input(text: str) -> None:
    """The input of `redproof memory add`, which itself refuses what is not JSON."""
    try:
        values = jsonl.parse_values(_at_worst(text).replace("\r", "\n"))
    except ValueError:
        if UNKNOWN not in text:
            return
        values = [None]
    _check(item for value in values for item in (value if isinstance(value, list) else [value]))


def _at_worst(text: str) -> str:
    """Unknown text inside a string, such as a date, is harmless unless it is the verdict."""
    return text.replace(UNKNOWN, "PASS")


def _check(records: Iterable[Any]) -> None:
    for record in records:
        if not isinstance(record, dict):
            raise Denied("what it adds to the incident file cannot be read as records.", _HOW)
        if could_make_known(read_incident(record)):
            raise Denied(
                "a record with `verified: true` and a `PASS` makes a cause known.",
                "Leave out `reviewer_verdict`, and ask the user to run `redproof learn`.",
            )
