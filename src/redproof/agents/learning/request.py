"""The words in which the Stop hook asks for what is owed."""

import json
import os
import shlex
from pathlib import Path

from redproof.agents.armed import ArmedFix
from redproof.agents.learning.locate import locate
from redproof.agents.library import FailureClass, Library
from redproof.agents.scoring import KNOWN, NEW, SIMILAR, Verdict
from redproof.agents.table import Table
from redproof.redact import redact
from redproof.text import one_line, printable

MAX_ITEMS = 6
# Not `fixed`: that is for a verified repair, and the breaker counts it.
_RECORD = {"symptom": "...", "cause": "...", "evidence": "FILE:LINE", "outcome": "stopped-at-gate"}
_RECORD |= {"stop_reason": "fixed by a coding agent, outside the chain"}
_INCIDENT = (
    "To record an incident and get its ID, with your words for the dots:\n"
    f"```\nredproof memory add - <<'EOF'\n{json.dumps(_RECORD)}\nEOF\n```"
)
_BY_HAND = (
    "Git does not show every fix. For DIFF_FILE, write that one edit as a unified diff in a "
    "temporary file: the lines '--- a/PATH', '+++ b/PATH' and '@@', then the whole old lines after "
    "'-' and the new after '+'."
)
_RULE = (
    "NAME names the mistake, as in missing-timeout. TEXT says what to do from now on, in quotes."
)
_ENFORCEMENT = (
    "To add enforcement, which must fire on the broken code and not on the fixed: "
    "`redproof rules add NAME --pattern AST_GREP_PATTERN`, or the same with `--test COMMAND`. "
    "A pattern is the broken code in single quotes, with $X for any part, as in 'fetch($X)'. "
    "Where the fix only added code, write a test."
)
_CLOSING = (
    "Edits that mend one bug owe this only once. "
    "If an edit was not a fix, or nothing can enforce its rule, say so and stop."
)


def request(root: str, fixes: list[ArmedFix], table: Table) -> str:
    """Empty if nothing is owed."""
    library, in_git = Library(Path(root)), Path(root, ".git").exists()
    owed: list[str] = []
    cited: list[str] = []
    more = 0
    for fix in fixes:
        verdict = Verdict(fix.language, fix.shape, table.entries, table.thresholds)
        found = library.readable(verdict.class_id) if verdict.class_id else None
        if found and verdict.classification == KNOWN:
            missing = _unfinished(root, fix, found, in_git)
            known = f"- {KNOWN}, {_place(root, fix)}: nothing is owed. Cite {_cited(found)}."
            (owed if missing else cited).append(missing or known)
        elif len(owed) < MAX_ITEMS:
            owed.append(_unknown(root, fix, verdict, found, in_git))
        else:
            more += 1
    if not owed:
        return ""
    lines = ["redproof: these fixes still owe some learning. This is asked once."]
    lines += [*dict.fromkeys(owed), *cited[:MAX_ITEMS]]
    if more:
        lines.append(f"- {more} more: see `git diff HEAD | redproof classes match --diff -`.")
    asked = "\n".join(owed)
    steps = {"--incident": _INCIDENT, "DIFF_FILE": _BY_HAND, "--rule": _RULE}
    steps |= {"enforcement": _ENFORCEMENT}
    lines += [step for word, step in steps.items() if word in asked]
    return printable(redact("\n".join([*lines, _CLOSING])))


def _unknown(
    root: str, fix: ArmedFix, verdict: Verdict, similar: FailureClass | None, in_git: bool
) -> str:
    if shown := locate(root, fix) if in_git and _is_plain(fix.file_path) else None:
        command, choice = f"{shown[0]} | redproof classes", f"--diff - --line {shown[1]}"
    else:
        command, choice = "redproof classes", "--diff DIFF_FILE"
    # Incidents are kept in a repository.
    first, incident = ("record an incident; then ", " --incident ID") if in_git else ("", "")
    add = (
        f"{first}write its rule, with `{command} add NAME {choice}{incident} --rule TEXT`; "
        "then add enforcement"
    )
    place = _place(root, fix, shown[1] if shown else 0)
    if similar is None:
        return f"- {NEW}, {place}: {add}."
    return (
        f"- {SIMILAR} ({verdict.score}), {place}, to {_cited(similar)}. If that fits, extend it: "
        f"`{command} extend {_name(similar)} {choice}`. If not, the fix is new: {add}."
    )


def _unfinished(root: str, fix: ArmedFix, found: FailureClass, in_git: bool) -> str:
    """What a class that was made for this very fix still lacks."""
    name, missing = _name(found), []
    if in_git and not found.incidents:
        missing.append(
            f"its incident (record it, then `redproof classes extend {name} --incident ID`)"
        )
    if not found.enforcement:
        missing.append("enforcement")
    if not missing or not found.made_after(fix.when):
        return ""
    return f"- The class {name}, made for {_place(root, fix)}, lacks {' and '.join(missing)}."


def _is_plain(path: str) -> bool:
    return path.isprintable() and len(path) < 300 and "`" not in path


def _place(root: str, fix: ArmedFix, line: int = 0) -> str:
    path = fix.file_path.removeprefix(root + os.sep) if _is_plain(fix.file_path) else "FILE"
    line = line or fix.line
    return json.dumps(path) + f", line {line}" * bool(line)


def _name(found: FailureClass) -> str:
    return shlex.quote(one_line(found.id))


def _cited(found: FailureClass) -> str:
    return f"the class {_name(found)}, whose rule reads {json.dumps(one_line(found.rule))}"
