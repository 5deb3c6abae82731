"""Carry a cure that works on the culprit commit over to today's red state."""

from redproof.code.transplant import transplant
from redproof.git.command import Git
from redproof.git.trees import Change, Entry, changed_entries, edit_tree, read_blobs, write_blob

MAX_FILES = 500


def port(git: Git, base: str, cured: str, red: str) -> str | None:
    """`red` with the edits that took `base` to `cured`, if they still have a clear place."""
    since = changed_entries(git, base, red, renames=True)
    fates = {change.old_path: change for change in since if change.old}
    # Lines can only have moved to a file that has changed.
    entries = {c.new_path: c.new for c in since[:MAX_FILES] if c.new and _is_file(c.new)}
    blobs = read_blobs(git, [entry.oid for entry in entries.values()])
    files = {path: blobs[entry.oid] for path, entry in entries.items()}
    edits: dict[str, Entry | None] = {}
    for change in changed_entries(git, base, cured):
        fate = fates.get(change.old_path)
        if fate is None or change.new is None:
            edits[fate.new_path if fate else change.new_path] = change.new
        elif (edited := _redo(git, change, fate, files)) is not None:
            files |= edited
            edits |= {
                p: Entry(entries[p].mode, write_blob(git, data)) for p, data in edited.items()
            }
        else:
            return None
    return edit_tree(git, red, edits)


def _redo(git: Git, edit: Change, fate: Change, files: dict[str, bytes]) -> dict[str, bytes] | None:
    if not (edit.old and edit.new and _is_file(edit.old) and _is_file(edit.new)):
        return None
    blobs = read_blobs(git, [edit.old.oid, edit.new.oid])
    home = fate.new_path if fate.new else None
    return transplant(blobs[edit.old.oid], blobs[edit.new.oid], files, home)


def _is_file(entry: Entry) -> bool:
    return entry.mode.startswith("100")
