"""Stop: ask, once, for the learning that this turn's fixes still owe."""

import json
import os
import shlex
import time
from pathlib import Path

from redproof.agents import armed, places, session
from redproof.agents.armed import ArmedFix
from redproof.agents.scoring import KNOWN, NEW, SIMILAR, Verdict
from redproof.agents.shape.signature import similarity
from redproof.agents.table import Table, load_table
from redproof.text import one_line, printable

MAX_ITEMS = 6
_REFRESH_SECONDS = 10
# Not `fixed`: that is for a verified repair, and the breaker counts it.
_RECORD = {"symptom": "...", "cause": "...", "evidence": "FILE:LINE", "outcome": "stopped-at-gate"}
_RECORD |= {"stop_reason": "fixed by a coding agent, outside the chain"}
_STEPS = (
    f"To record an incident and get its ID: `echo '{json.dumps(_RECORD)}' | redproof memory add -`",
    "To add enforcement, which must fire on the broken code and not on the fixed: "
    "`redproof rules add NAME --pattern AST_GREP_PATTERN`, or the same with `--test COMMAND`",
)
_CLOSING = (
    "If the fix is committed, use `git show` for `git diff HEAD`. "
    "If an edit was not a fix, say so and stop."
)


def stop(event: dict[str, object]) -> None:
    if event.get("stop_hook_active"):
        return
    root = places.root_of(event)
    files = session.Session(event, root)
    lines = session.read_lines(files.armed)
    if not (fixes := armed.unasked(lines)):
        return
    table = load_table(root, time.monotonic() + _REFRESH_SECONDS)
    reason = _request(root, _distinct(fixes, table), table)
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


def _request(root: str, fixes: list[ArmedFix], table: Table) -> str:
    from redproof.redact import redact

    items = [
        _item(root, fix, Verdict(fix.language, fix.shape, table.entries, table.thresholds))
        for fix in fixes
    ]
    owed = list(dict.fromkeys(text for owes, text in items if owes))
    if not owed:
        return ""
    lines = ["redproof: these fixes still owe some learning. This is asked once."]
    lines += owed[:MAX_ITEMS]
    if len(owed) > MAX_ITEMS:
        more = len(owed) - MAX_ITEMS
        lines.append(f"- {more} more: see `git diff HEAD | redproof classes match --diff -`.")
    lines += [text for owes, text in items if not owes][:MAX_ITEMS]
    return printable(redact("\n".join([*lines, *_STEPS, _CLOSING])))


def _item(root: str, fix: ArmedFix, verdict: Verdict) -> tuple[bool, str]:
    """Whether something is owed, and the words for it."""
    from redproof.agents.library import Library

    path = fix.file_path if fix.file_path.isprintable() and len(fix.file_path) < 300 else "FILE"
    place = json.dumps(path.removeprefix(root + os.sep)) + (f", line {fix.line}" * bool(fix.line))
    diff = f"git diff HEAD -- {shlex.quote(path)} | redproof classes"
    choice = "--diff -" + f" --line {fix.line}" * bool(fix.line)
    add = (
        "record an incident; then write its rule, with "
        f"`{diff} add NAME {choice} --incident ID --rule TEXT`; then add enforcement"
    )
    found = Library(Path(root)).readable(verdict.class_id) if verdict.class_id else None
    if found is None:
        return True, f"- {NEW}, {place}: {add}."
    name = shlex.quote(one_line(found.id))
    rule = f"{name}, whose rule reads {json.dumps(one_line(found.rule))}"
    if verdict.classification == SIMILAR:
        return True, (
            f"- {SIMILAR} ({verdict.score}), {place}, to the class {rule}. If that fits, extend "
            f"it: `{diff} extend {name} {choice}`. If not, the fix is new: {add}."
        )
    missing = []
    if found.made_after(fix.when) and not found.incidents:
        missing.append(
            f"its incident (record it, then `redproof classes extend {name} --incident ID`)"
        )
    if found.made_after(fix.when) and not found.enforcement:
        missing.append("enforcement")
    if missing:
        return True, f"- The class {name}, made for {place}, lacks {' and '.join(missing)}."
    return False, f"- {KNOWN}, {place}: nothing is owed. Cite the class {rule}."
