"""The runs of an unfinished diagnosis, kept so that the same command goes on from there.

They only guide a search. This is a cache: whatever cannot be read is simply run again.
"""

import hashlib
import os
import re
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import date
from fnmatch import fnmatch
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import msgspec

from redproof.loop.outcome import Outcome
from redproof.loop.scratch import cache_folder
from redproof.loop.snapshot import Snapshot
from redproof.loop.working_tree import LITTER
from redproof.loop.workspace import Workspace
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict
from redproof.redact import redact_fields, redactor

FILE = "runs-1.sqlite3"
MAX_BYTES = 64 << 20
MAX_RUN_BYTES = 16 << 20  # before compression
MAX_AGE_SECONDS = 24 * 3600
MAX_IGNORED_FILES = 2000

# What the searches take their hints from.
_HINTS = ("*trace-*.json", "*.seen")
_TOOLS = ("python", "python3", "node", "go", "cargo", "cc", "java", "ruby", "php", "dotnet", "make")
# These differ from one prompt to the next.
_PASSING = re.compile(
    r"_|OLDPWD|SHLVL|WINDOWID|\w*_TTY|\w*SESSION_ID|SSH_(CLIENT|CONNECTION)|TMUX\w*|STY"
)


class _Run(msgspec.Struct):
    outcome: object
    verdict: Verdict
    files: dict[str, str]


class RememberedRuns:
    def __init__(self, snapshot: Snapshot, workspace: Workspace) -> None:
        self._snapshot, self._workspace = snapshot, workspace
        self._file = cache_folder() / FILE

    def recall(self, world: World) -> tuple[Outcome, Verdict] | None:
        key = _digest(world)
        if key not in self._worlds:
            return None
        with suppress(sqlite3.Error, OSError, zlib.error, msgspec.DecodeError), self._open() as db:
            query = "SELECT run FROM runs WHERE context = ? AND world = ?"
            for (packed,) in db.execute(query, (self.context, key)):
                folder = self._workspace.git.common_dir() / f"remembered-{key}"
                return _unpacked(zlib.decompress(packed), folder)
        return None

    def keep(self, runs: Iterable[tuple[World, Outcome, Verdict]]) -> bool:
        """False if the cache cannot be written."""
        packed = ((_digest(world), _packed(outcome, verdict)) for world, outcome, verdict in runs)
        rows = [
            (self.context, world, time.time(), zlib.compress(run, 1))
            for world, run in packed
            if len(run) <= MAX_RUN_BYTES
        ]
        with suppress(sqlite3.Error, OSError), self._open() as db:
            db.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)
            db.execute("DELETE FROM runs WHERE made < ?", (time.time() - MAX_AGE_SECONDS,))
            db.execute(
                "DELETE FROM runs WHERE rowid IN (SELECT id FROM (SELECT rowid AS id, "
                "SUM(LENGTH(run)) OVER (ORDER BY rowid DESC) AS total FROM runs) WHERE total > ?)",
                (MAX_BYTES,),
            )
            return True
        with suppress(OSError):
            self._file.unlink()  # it may be damaged
        return False

    def forget(self) -> None:
        if self._worlds:
            self._worlds.clear()
            with suppress(sqlite3.Error, OSError), self._open() as db:
                db.execute("DELETE FROM runs WHERE context = ?", (self.context,))

    @cached_property
    def _worlds(self) -> set[str]:
        if self._file.exists():
            with suppress(sqlite3.Error, OSError), self._open() as db:
                # Working the context out has a cost, which an empty cache is spared.
                if db.execute("SELECT 1 FROM runs").fetchone():
                    rows = db.execute("SELECT world FROM runs WHERE context = ?", (self.context,))
                    return {world for (world,) in rows}
        return set()

    @cached_property
    def context(self) -> str:
        """All that a run depends on, beside its world."""
        workspace, root = self._workspace, self._snapshot.user.root
        words = (*_TOOLS, *re.findall(r"[\w./-]+", workspace.red.command)[:20])
        programs = (Path(found) for word in words if (found := shutil.which(word)))
        return _digest(
            version("redproof"),
            date.today(),
            root,
            workspace.subfolder,
            workspace.red.command,
            workspace.settings.loop,
            workspace.settings.triage,
            sorted(pair for pair in os.environ.items() if not _PASSING.fullmatch(pair[0])),
            sorted(workspace.installed().items()),
            [*map(_stamp, programs)],
            [*map(_stamp, islice(self._ignored_files(), MAX_IGNORED_FILES))],
        )

    def _ignored_files(self) -> Iterator[Path]:
        """Loose files first, since they are likeliest to be settings."""
        ignored = sorted(self._snapshot.working_tree.ignored, key=lambda p: (p.endswith("/"), p))
        for path in (self._snapshot.user.root / each for each in ignored):
            if not any(fnmatch(path.name, pattern.rstrip("/")) for pattern in LITTER):
                yield from sorted(path.glob("*")) if path.is_dir() else [path]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.touch(0o600)
        with closing(sqlite3.connect(self._file)) as db, db:
            db.execute("PRAGMA auto_vacuum = FULL")
            columns = "context, world, made, run, UNIQUE (context, world)"
            db.execute(f"CREATE TABLE IF NOT EXISTS runs ({columns})")
            yield db


def _packed(outcome: Outcome, verdict: Verdict) -> bytes:
    mask = redactor()
    files = {
        file.name: mask(file.read_text(errors="replace"))
        for pattern in _HINTS
        for file in outcome.folder.glob(pattern)
    }
    plain = msgspec.to_builtins(outcome, enc_hook=str)
    return msgspec.json.encode(_Run(redact_fields(plain, mask=mask), verdict, files))


def _unpacked(packed: bytes, folder: Path) -> tuple[Outcome, Verdict]:
    run = msgspec.json.decode(packed, type=_Run)
    folder.mkdir(exist_ok=True)
    for name, text in run.files.items():
        (folder / Path(name).name).write_text(text)
    outcome = msgspec.convert(run.outcome, Outcome, dec_hook=lambda kind, text: kind(text))
    return replace(outcome, folder=folder), run.verdict


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return path, status.st_size, status.st_mtime_ns
    return path


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]
