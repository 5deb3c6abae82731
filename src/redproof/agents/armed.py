"""The lines of a session's arm file. They hold shapes and checksums, and none of the code."""

import json
import time

from redproof.agents.places import checksum
from redproof.agents.shape.changes import TokenChange
from redproof.agents.shape.signature import signature

TYPE_CHECKING = False  # the edit hook has no time to import `typing`
if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1


class ArmedFix:
    def __init__(self, file_path: str, when: float, fields: list[object]) -> None:
        language, line, shape, before, after = fields
        if not isinstance(shape, list):
            raise TypeError("no shape")
        self.file_path, self.when = file_path, when
        self.language, self.line = str(language), int(str(line))
        self.shape = frozenset(map(int, shape))
        self.step = (file_path, before, after)
        self.undoes = (file_path, after, before)


def record(file_path: str, fixes: list[TokenChange]) -> dict[str, object]:
    listed = [
        [
            fix.language.name,
            fix.line,
            sorted(signature(fix)),
            checksum(fix.before),
            checksum(fix.after),
        ]
        for fix in fixes
    ]
    return {"version": FORMAT_VERSION, "file_path": file_path, "time": time.time(), "fixes": listed}


def fixes_of(entry: "dict[str, Any]") -> list[ArmedFix]:
    listed = entry.get("fixes", ())
    return [ArmedFix(str(entry["file_path"]), float(entry["time"]), fields) for fields in listed]


def asked(lines: list[bytes]) -> dict[str, object]:
    """Counted, because an edit hook may append between the reading and the asking."""
    return {"version": FORMAT_VERSION, "asked": len(lines)}


def unasked(lines: list[bytes]) -> list[ArmedFix]:
    """The fixes that no Stop has dealt with, and that no later edit undid."""
    found: list[tuple[int, ArmedFix]] = []
    dealt_with = 0
    for number, line in enumerate(lines):
        try:
            entry = json.loads(line)
            dealt_with = max(dealt_with, int(entry.get("asked", 0)))
            found += [(number, fix) for fix in fixes_of(entry)]
        except (ValueError, TypeError, KeyError, AttributeError):
            continue  # a torn line loses one fix, not the session's
    seen = {fix.step for number, fix in found if number < dealt_with}
    standing: dict[tuple[object, ...], ArmedFix] = {}
    for number, fix in found:
        fresh = number >= dealt_with and not {fix.step, fix.undoes} & seen
        if fresh and standing.pop(fix.undoes, None) is None:
            standing.setdefault(fix.step, fix)
    return list(standing.values())
