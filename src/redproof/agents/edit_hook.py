"""PostToolUse: note an edit and, if it is a fix, arm it and classify it. Nothing is printed."""

import os
import time

from redproof.agents import notes, places
from redproof.agents.edits import versions
from redproof.agents.shape.languages import language_of
from redproof.agents.tool_names import EDIT_TOOLS, SHELL_TOOLS

# Of the hook's second, what may go on reading the edit and bringing the table up to date.
_REFRESH_SECONDS = 0.35
_MAX_DOUBTFUL = 4


def post_tool_use(event: dict[str, object]) -> None:
    deadline = time.monotonic() + _REFRESH_SECONDS
    tool, given = event.get("tool_name"), event.get("tool_input")
    if tool in SHELL_TOOLS:
        notes.note_command(event, passed=True)
    if tool not in EDIT_TOOLS:
        return
    if not isinstance(given, dict) or not isinstance(file_path := given.get("file_path"), str):
        raise ValueError("the edit has no `file_path`")
    if (language := language_of(file_path)) is None:
        notes.add(event, {"file_path": file_path})
        return
    from redproof.agents.shape.detect import detect
    from redproof.agents.shape.tally import tally

    path = os.path.join(str(event.get("cwd") or "."), file_path)
    found = versions(str(tool), path, given, event.get("tool_response"))
    detected = detect(found, language, _names_a_test(file_path))
    counts = {**detected.counts, **tally(found, given.get("content"))}
    note: dict[str, object] = {"file_path": file_path, "counts": counts}
    if detected.fixes or detected.doubtful:
        from redproof.agents import armed, session
        from redproof.agents.scoring import classify_edit
        from redproof.agents.table import load_table

        root = places.root_of(event)
        files = session.Session(event, root)
        table = load_table(root, deadline)
        if verdict := classify_edit(detected, table.entries, table.thresholds):
            line = verdict.as_line(file_path) | ({} if table.complete else {"partial": True})
            try:
                session.append(files.armed, armed.record(file_path, detected.fixes))
            finally:
                session.append(files.classifications, line)
        else:  # one of them is the fix, should the turn prove to be one
            note |= armed.record(file_path, detected.doubtful[:_MAX_DOUBTFUL])
    notes.add(event, note)


def _names_a_test(path: str) -> bool:
    """By its name alone: `code.paths` is too slow to load."""
    stem = os.path.splitext(path.replace("\\", "/").rpartition("/")[2])[0]
    return stem.startswith("test_") or stem.endswith(("_test", ".test", ".spec", "Test", "Tests"))
