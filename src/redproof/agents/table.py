"""The disposable SQLite table: each class's signatures, and the thresholds, computed beforehand.

It is replaced whole and never changed in place, so readers take no lock and never wait.
"""

import json
import os
import sqlite3
import time

from redproof.agents import places
from redproof.agents.scoring import Entry, Thresholds
from redproof.agents.shape.signature import VERSION

_SETTINGS = ""  # the row that is no class
_SETTINGS_FILES = ("redproof.toml", "pyproject.toml", places.MASSU)
# A busy machine may spend the whole time before we start; a small library is still read.
_MIN_CPU_SECONDS = 0.1

_Rows = dict[str, tuple[str, str]]  # name: the stamp of its source, and JSON


class Table:
    def __init__(self, rows: _Rows, complete: bool) -> None:
        known, similar = json.loads(rows[_SETTINGS][1])
        self.thresholds: Thresholds = (float(known), float(similar))
        self.complete = complete
        names = sorted(rows.keys() - {_SETTINGS})
        stored = json.loads(f"[{','.join([rows[name][1] for name in names])}]")
        self.entries: list[Entry] = [
            (name, language, frozenset(map(int, features)))
            for name, examples in zip(names, stored, strict=True)
            for language, features in examples
        ]


def table_path(root: str) -> str:
    return os.path.join(places.cache_folder(root), "classes.sqlite")


def load_table(root: str, deadline: float = float("inf")) -> Table:
    """Rows that are stale are computed again until `deadline`; the next call carries on."""
    try:
        return _refreshed(root, stored_rows(root), deadline)
    except (sqlite3.Error, ValueError, TypeError):
        places.note_trouble(root, "table", "The table of signatures was corrupt, and was rebuilt.")
        return _refreshed(root, {}, deadline)


def stored_rows(root: str) -> _Rows:
    path = table_path(root)
    if not os.path.isfile(path):
        return {}
    connection = sqlite3.connect(path, timeout=0)
    try:
        found = connection.execute("SELECT name, stamp, data FROM classes")
        return {name: (stamp, data) for name, stamp, data in found}
    finally:
        connection.close()


def class_files(root: str) -> dict[str, str]:
    """Each class's path, by its id."""
    folder = os.path.join(root, places.CLASSES)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {
        name.removesuffix(".json"): f"{folder}{os.sep}{name}"
        for name in names
        if name.endswith(".json") and not name.startswith(".")
    }


def _refreshed(root: str, stored: _Rows, deadline: float) -> Table:
    files = class_files(root)
    stamps = {_SETTINGS: " ".join(_stamp(os.path.join(root, name)) for name in _SETTINGS_FILES)}
    stamps |= {name: _stamp(path) for name, path in files.items()}
    rows = {name: row for name, row in stored.items() if row[0] == stamps.get(name)}
    assured = time.process_time() + _MIN_CPU_SECONDS

    def late() -> bool:
        return time.monotonic() > deadline and time.process_time() > assured

    if _SETTINGS not in rows:
        from redproof.agents.thresholds import read_thresholds

        rows[_SETTINGS] = stamps[_SETTINGS], json.dumps(read_thresholds(root)[0])
    for name in files.keys() - rows.keys():
        if late():
            break
        rows[name] = stamps[name], json.dumps(_signatures(files[name]))
    table = Table(rows, len(rows) == len(stamps))
    if rows != stored:
        _store(root, rows)
    return table


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return f"{VERSION}"
    return f"{VERSION}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def _signatures(path: str) -> list[tuple[str, list[int]]]:
    from redproof.agents.class_file import example_signature, read_class

    try:
        return [
            (
                each["language"],
                sorted(example_signature(each["language"], each["before"], each["after"])),
            )
            for each in read_class(path)["examples"]  # type: ignore[attr-defined]
        ]
    except (OSError, ValueError, TypeError, KeyError):
        return []  # `doctor` and `classes` name the file


def _store(root: str, rows: _Rows) -> None:
    path = table_path(root)
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        connection = sqlite3.connect(draft, timeout=0)
        try:
            connection.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "CREATE TABLE classes (name TEXT, stamp TEXT, data TEXT);"
            )
            values = ((name, *row) for name, row in rows.items())
            connection.executemany("INSERT INTO classes VALUES (?, ?, ?)", values)
            connection.commit()
        finally:
            connection.close()
        os.replace(draft, path)
    except (OSError, sqlite3.Error, UnicodeError) as error:
        places.note_trouble(root, "table", f"The table of signatures cannot be saved: {error}.")
        if os.path.isfile(draft):
            os.unlink(draft)
