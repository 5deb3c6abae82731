"""What a file held before and after an Edit, MultiEdit or Write.

Whole files are better than the edit's strings, which cannot show that they lie in a comment.
"""

import os

from redproof.agents import places
from redproof.agents.shape.fragments import Version, hunk_version

MAX_CHARACTERS = 2 << 20
_MAX_EDITS = 100
_GIT_SECONDS = 0.4

Versions = list[Version]
_Edit = tuple[str, str, bool]  # old, new, in every place


def versions(tool: str, path: str, given: dict[str, object], response: object) -> Versions:
    told = response if isinstance(response, dict) else {}
    original = told.get("originalFile")
    original = _unix(original) if isinstance(original, str) else None
    if tool == "Write":
        found = _written(path, _text(given, "content"), original, told)
    else:
        listed = given.get("edits", [given])
        if not isinstance(listed, list):
            raise ValueError("`edits` is not a list")
        edits = [
            (_text(edit, "old_string"), _text(edit, "new_string"), bool(edit.get("replace_all")))
            for edit in listed[:_MAX_EDITS]
        ]
        found = _edited(path, edits, original)
    size = sum(len(each.before) + len(each.after) for each in found)
    return [each for each in found if each.before.strip()] if size <= 2 * MAX_CHARACTERS else []


def _text(fields: object, name: str) -> str:
    value = fields.get(name) if isinstance(fields, dict) else None
    if not isinstance(value, str):
        raise ValueError(f"the edit has no `{name}`")
    return _unix(value)


def _unix(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _edited(path: str, edits: list[_Edit], original: str | None) -> Versions:
    if original is not None and (after := _replayed(original, edits)) is not None:
        return [Version(original, after)]
    if (now := _on_disk(path)) is not None:
        undoing = [(new, old, everywhere) for old, new, everywhere in reversed(edits)]
        # New text that stands in several places does not show which of them was edited.
        if not any(everywhere for *_, everywhere in edits) and (before := _replayed(now, undoing)):
            return [Version(before, now)]
    return [Version(old, new, 0, whole=False) for old, new, _ in edits]


def _replayed(text: str, edits: list[_Edit]) -> str | None:
    for old, new, everywhere in edits:
        count = text.count(old) if old else 0
        grown = len(text) + count * (len(new) - len(old))
        if count == 0 or (count > 1 and not everywhere) or grown > MAX_CHARACTERS:
            return None
        text = text.replace(old, new)
    return text


def _on_disk(path: str) -> str | None:
    try:
        return _unix(places.read_file(path, MAX_CHARACTERS).decode(errors="replace"))
    except (OSError, ValueError):
        return None


def _written(path: str, content: str, original: str | None, told: dict[str, object]) -> Versions:
    if original is not None:
        return [Version(original, content)]
    if told.get("type") == "create":
        return []
    hunks = told.get("structuredPatch")
    if isinstance(hunks, list) and hunks:
        return [hunk_version(h["lines"], int(h.get("newStart", 0))) for h in hunks[:_MAX_EDITS]]
    return [Version(_staged(path), content)]


def _staged(path: str) -> str:
    """An agent that does not say what it overwrote leaves only git's copy to compare with."""
    import subprocess

    folder, name = os.path.split(path)
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", "core.fsmonitor=false", "cat-file", "blob", f":./{name}"],
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return _unix(done.stdout.decode(errors="replace"))
