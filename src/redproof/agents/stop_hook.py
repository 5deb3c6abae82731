"""Stop: ask, once, for the learning that this turn's fixes still owe."""

import json
import time

from redproof.agents import armed, places, session
from redproof.agents.armed import ArmedFix
from redproof.agents.shape.signature import similarity
from redproof.agents.table import Table, load_table

_REFRESH_SECONDS = 10


def stop(event: dict[str, object]) -> None:
    if event.get("stop_hook_active"):
        return
    root = places.root_of(event)
    files = session.Session(event, root)
    lines = session.read_lines(files.armed)
    if not (fixes := armed.unasked(lines)):
        return
    from redproof.agents.learning.request import request  # slow to load, and most turns fix nothing

    table = load_table(root, time.monotonic() + _REFRESH_SECONDS)
    reason = request(root, _distinct(fixes, table), table)
    # First, so that a request which cannot be remembered is not made: it would come every turn.
    session.append(files.armed, armed.asked(lines))
    if reason:
        print(json.dumps({"decision": "block", "reason": reason}))


def _distinct(fixes: list[ArmedFix], table: Table) -> list[ArmedFix]:
    """The same fix in many places owes one rule."""
    kept: list[ArmedFix] = []
    for fix in fixes:
        alike = (similarity(fix.shape, k.shape) for k in kept if k.language == fix.language)
        if max(alike, default=0) < max(table.thresholds[0], 0.5):
            kept.append(fix)
    return kept
