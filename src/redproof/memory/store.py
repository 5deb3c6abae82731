"""Everything that redproof stores goes through `Memory`."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from pathlib import Path

import msgspec

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.memory import jsonl
from redproof.memory.files import file_name, lock, write_atomically
from redproof.model.incident import (
    Incident,
    Record,
    could_make_known,
    read_incident,
    strict_record,
)
from redproof.model.journal import JournalEntry, require_person
from redproof.model.moment import timestamp, utc_now
from redproof.redact import redact, redact_fields
from redproof.text import decode

INCIDENTS = ".harness/incidents.jsonl"
JOURNAL = ".harness/journal.jsonl"
_ATTRIBUTES = ".harness/.gitattributes"
MAX_DIFF_BYTES = 16 << 20
_LOCK_SECONDS = 120


class Unreadable(msgspec.Struct, frozen=True):
    line: int
    problem: str  # completes "Line 7 ..."
    fingerprint: str = ""


@dataclass(frozen=True)
class Memory:
    root: Path  # the working tree, which holds `.harness/`
    private: Path  # under `.git`: shared by worktrees, untouched by a stash or a checkout
    git: Git | None = None  # its index has the files that a sparse checkout leaves off the disk

    @classmethod
    def open(cls, git: Git) -> "Memory":
        return cls(git.root, git.common_dir() / "redproof", git)

    def off_disk(self, name: str) -> bytes | None:
        """The content of a file that git tracks and the working tree lacks."""
        if self.git is None or os.path.lexists(self.root / name):
            return None
        listed = self.git.attempt("ls-files", "--stage", "--", name).stdout.split()
        return self.git.run("cat-file", "blob", listed[1].decode()) if listed else None

    def put_on_disk(self, *names: str) -> None:
        """Before a write, which would otherwise take the place of what was committed."""
        for name in names:
            if (data := self.off_disk(name)) is not None:
                write_atomically(self.root / name, data)

    def lines(self, name: str) -> Iterator[jsonl.StoredLine]:
        data = self.off_disk(name)
        return jsonl.scan(self.root / name) if data is None else jsonl.read_entries(BytesIO(data))

    def entries(self) -> Iterator[jsonl.StoredLine]:
        """The incident file as it is, unreadable lines included."""
        return self.lines(INCIDENTS)

    def incidents(self) -> Iterator[Incident]:
        return (read_incident(e.record) for e in self.entries() if e.record is not None)

    def find(self, incident_id: str) -> Incident | None:
        return next((found for found in self.incidents() if found.id == incident_id), None)

    def unreadable(self) -> list[Unreadable]:
        """The lines that could hide a remediation, and that nobody has acknowledged."""
        acknowledged = self.acknowledged()
        return [
            Unreadable(entry.line, entry.problem, entry.fingerprint)
            for entry in self.entries()
            if entry.record is None and entry.fingerprint not in acknowledged
        ]

    def append(self, *incidents: Incident) -> list[Record]:
        """Store all the incidents or none, and return them as stored. An id is used once."""
        records = [strict_record(incident) for incident in incidents]
        if any(map(could_make_known, incidents)):
            require_person("add a record that makes a cause known")
        with self.lock("incidents"):
            self._refuse_used_ids([record["id"] for record in records])
            self._append(INCIDENTS, records)
        return records

    def save_file(self, incident_id: str, name: str, text: str) -> Path:
        """Keep a report, patch or output, redacted. Line endings and odd bytes stay as given."""
        path = self.file_path(incident_id, name)
        write_atomically(path, redact(text).encode(errors="surrogateescape"))
        return path

    def share_only(self, incident_id: str, *names: str) -> None:
        """Have git ignore the rest of an incident's folder, which no other clone has a use for."""
        rules = "".join(["*\n", *(f"!{name}\n" for name in names)])
        write_atomically(self._folder(incident_id) / ".gitignore", rules.encode())

    def file_path(self, incident_id: str, name: str) -> Path:
        return self._folder(incident_id) / file_name(name)

    def _folder(self, incident_id: str) -> Path:
        return self.root / ".harness" / "incidents" / file_name(incident_id)

    def read_diff(self, incident: Incident) -> str | None:
        """The file that a record names as its diff, if it is a small one in the repository."""
        try:
            path = (self.root / (incident.diff or "")).resolve()
            name = path.relative_to(self.root.resolve()).as_posix()
            is_small = path.is_file() and path.stat().st_size <= MAX_DIFF_BYTES
            data = path.read_bytes() if is_small else self.off_disk(name)
        except (OSError, ValueError, RuntimeError):
            return None
        if data is None or len(data) > MAX_DIFF_BYTES:
            return None
        # A diff's bytes must match the files', unless a shell saved all of it as UTF-16.
        return decode(data) if b"\0" in data[:4] else data.decode("utf-8-sig", "surrogateescape")

    def journal(self) -> list[JournalEntry]:
        """People's decisions, oldest first. One that cannot be read allows nothing."""
        found: dict[str, JournalEntry] = {}
        for entry in chain(jsonl.scan(self.private / "journal.jsonl"), self.lines(JOURNAL)):
            with suppress(msgspec.ValidationError, UnicodeError):  # half a character
                decision = msgspec.convert(entry.record, JournalEntry)
                found.setdefault(decision.id, decision)
        return sorted(found.values(), key=lambda decision: decision.ts)

    def decide(
        self,
        action: str,
        *,
        by: str,
        reason: str,
        subjects: Sequence[str] = (),
        details: Mapping[str, str] | None = None,
    ) -> JournalEntry:
        """Record a person's decision. Denied to the chain's children."""
        require_person(f"make this decision ({action})")
        if not by.strip() or not reason.strip():
            raise BadInput("A decision needs a name and a reason.", "Give --by and --reason.")
        decision = JournalEntry(
            id=f"DEC-{secrets.token_hex(8)}",
            ts=timestamp(utc_now()),
            action=action,
            by=redact(by.strip()),
            reason=redact(reason.strip()),
            subjects=tuple(subjects),
            details=redact_fields(dict(details or {})),
        )
        record = msgspec.to_builtins(decision)
        with self.lock("incidents"):
            self._append(JOURNAL, [record])
            # The copy keeps the decision through a stash or a change of branch.
            jsonl.append(self.private / "journal.jsonl", [record])
        return decision

    def acknowledged(self) -> set[str]:
        decisions = (found for found in self.journal() if found.action == "acknowledge")
        return {subject for decision in decisions for subject in decision.subjects}

    def dismissals(self) -> dict[str, JournalEntry]:
        """By the id of each incident that a person has closed."""
        decisions = (found for found in self.journal() if found.action == "dismiss")
        return {subject: decision for decision in decisions for subject in decision.subjects}

    def lock(self, name: str, seconds: float = _LOCK_SECONDS) -> AbstractContextManager[None]:
        """Exclude other processes, in every worktree. Not re-entrant."""
        return lock(self.private / "locks" / f"{file_name(name)}.lock", seconds, name)

    def read_state(self, name: str) -> bytes | None:
        try:
            return (self.private / name).read_bytes()
        except FileNotFoundError:
            return None

    def write_state(self, name: str, data: bytes) -> None:
        write_atomically(self.private / name, data, 0o600)

    def delete_state(self, name: str) -> None:
        (self.private / name).unlink(missing_ok=True)

    def list_state(self, folder: str) -> list[str]:
        return sorted(f"{folder}/{path.name}" for path in (self.private / folder).glob("*.json"))

    def _refuse_used_ids(self, ids: list[str]) -> None:
        records = (entry.record for entry in self.entries() if entry.record)
        wanted = set(ids)
        used = {name for record in records if (name := str(record.get("id"))) in wanted}
        for incident_id in ids:
            if incident_id in used:
                raise BadInput(
                    f"There is already a record {incident_id}, and none is ever rewritten.",
                    "Add one with a new id, and name the old one in `corrects` or `continues`.",
                )
            used.add(incident_id)

    def _append(self, name: str, records: Sequence[Record]) -> None:
        path = self.root / name
        attributes = self.root / _ATTRIBUTES
        self.put_on_disk(name, _ATTRIBUTES)
        rules = attributes.read_bytes() if attributes.exists() else b""
        if b"incidents.jsonl merge=union" not in rules:
            ours = b"incidents.jsonl merge=union\njournal.jsonl merge=union\n"
            write_atomically(attributes, ours + rules)  # later lines win, so theirs still do
        jsonl.append(path, records)
