"""What keeps the hooks from working. They stay silent about it, so `doctor` asks here."""

import os
import sqlite3
import time
from pathlib import Path

from redproof.agents import places
from redproof.agents.library import Library
from redproof.agents.session import PREFIXES
from redproof.agents.table import stored_rows, table_path
from redproof.agents.thresholds import read_thresholds
from redproof.errors import BadInput
from redproof.text import one_line, printable

_RECENT_SECONDS = 24 * 3600


def problems(root: Path) -> list[str]:
    """One sentence or two for each. Nothing is changed."""
    top = places.project_root(str(root))
    found = [
        *read_thresholds(top)[1],
        *_class_problems(Library(Path(top))),
        *_cache_problems(top),
        *_temp_problems(Path(places.temp_folder())),
        *_recent_troubles(Path(places.cache_folder(top), places.TROUBLES)),
    ]
    return [printable(one_line(problem, 1000)) for problem in found]


def _class_problems(library: Library) -> list[str]:
    found = []
    for class_id in library.ids():
        try:
            library.read(class_id)
        except BadInput as error:
            found.append(str(error))
    return found


def _cache_problems(root: str) -> list[str]:
    path = Path(table_path(root)).absolute()
    nearest = next(folder for folder in path.parents if os.access(folder, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return [f"The hooks cannot write their cache in {nearest}. Set REDPROOF_CACHE."]
    try:
        stored_rows(root)
    except sqlite3.Error:
        return [f"The hooks' cache {path} is corrupt. The next fix rebuilds it, or delete it."]
    return []


def _temp_problems(folder: Path) -> list[str]:
    advice = "Set TMPDIR to a folder of your own."
    if not os.access(folder, os.W_OK):
        return [f"The hooks cannot write to the temp folder {folder}. {advice}"]
    found = []
    if os.name == "posix" and folder.stat().st_mode & 0o1002 == 0o0002:
        found.append(f"Any user can replace files in the temp folder {folder}. {advice}")
    files = (path for prefix in PREFIXES for path in folder.glob(f"{prefix}*.jsonl"))
    if link := next((path for path in files if path.is_symlink()), None):
        found.append(f"{link} is a link, which the hooks refuse to write through. {advice}")
    return found


def _recent_troubles(folder: Path) -> list[str]:
    return [
        f"In the last day: {note.read_text('utf-8', 'replace')} Delete {note} to clear this."
        for note in sorted(folder.glob("*"))
        if note.is_file() and time.time() - note.stat().st_mtime < _RECENT_SECONDS
    ]
