"""Stop: ask, once, for the learning that this turn's fixes still owe."""

import json
import os
import re
import time
from functools import partial

from redproof.agents import armed, notes, places, session
from redproof.agents.armed import ArmedFix
from redproof.agents.shape.languages import language_of
from redproof.agents.shape.signature import similarity
from redproof.agents.table import Table, load_table
from redproof.agents.turn import Role, is_fix, read_turn

_REFRESH_SECONDS = 10
_ASIDE = (
    r"(?:^|/)(?:scripts?|docs?|examples?|website|playground|bench\w*|\.\w+)/|\.config\."
    r"|(?:^|/)(?:setup|conf|noxfile|_*version_*)\.\w+$"
)


def stop(event: dict[str, object]) -> None:
    if event.get("stop_hook_active"):
        return
    root = places.root_of(event)
    files = session.Session(event, root)
    lines = session.read_lines(files.armed)
    turn = read_turn(notes.read(event), partial(_role, root))
    fixes = armed.unasked(lines)
    # First, so that a request which cannot be remembered is not made: it would come every turn.
    if turn.has_edits:  # otherwise its prompt stands: "go ahead" may follow a plan
        notes.clear(event)
    if fixes:
        session.append(files.armed, armed.asked(lines))
    if not turn.counts["fixes"]:  # those that were armed may have been undone, or asked about
        fixes = sorted(turn.doubtful, key=lambda fix: -len(fix.shape))[:1] or fixes
    if not fixes or (turn.has_edits and not is_fix(turn)):  # no cache, no notes: then shape decides
        return
    from redproof.agents.learning.request import request  # slow to load, and most turns fix nothing

    table = load_table(root, time.monotonic() + _REFRESH_SECONDS)
    outside_tests = [fix for fix in fixes if fix.file_path not in turn.files["test"]]
    if reason := request(root, _distinct(outside_tests or fixes, table), table):
        print(json.dumps({"decision": "block", "reason": reason}))


def _role(root: str, path: str) -> Role:
    from redproof.code.paths import is_test

    name = os.path.realpath(os.path.join(root, path)).removeprefix(root + os.sep)
    if is_test(name := name.replace(os.sep, "/")):
        return "test"
    if not language_of(name):
        return "other"
    return "aside" if re.search(_ASIDE, name) else "code"


def _distinct(fixes: list[ArmedFix], table: Table) -> list[ArmedFix]:
    """The same fix in many places owes one rule."""
    kept: list[ArmedFix] = []
    for fix in fixes:
        alike = (similarity(fix.shape, k.shape) for k in kept if k.language == fix.language)
        if max(alike, default=0) < max(table.thresholds[0], 0.5):
            kept.append(fix)
    return kept
