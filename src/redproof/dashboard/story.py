"""One incident in full, as the parts of its report."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import msgspec
from msgspec.structs import replace

from redproof.chain.history import IN_FULL, Item, headline_of
from redproof.memory.store import Memory
from redproof.model.incident import Record
from redproof.report.document import Code, Facts, Heading, Paragraph, Part, Title
from redproof.report.incident import incident_parts

MAX_DIFF_BYTES = 1 << 20
MAX_ALL_DIFFS_BYTES = 32 << 20


@dataclass
class Storyteller:
    memory: Memory
    diff_bytes_left: int = MAX_ALL_DIFFS_BYTES

    def story(self, item: Item) -> Record:
        """Made of JSON's types, and not yet redacted."""
        story: Record = {"line": item.line, "record": item.record, "related": item.related}
        story["proven"] = bool(item.incident.cause_proven and not item.withdrawn)
        diagnosis = item.chain.diagnosis if item.chain else None
        parts = self._from_chain(item) if diagnosis else self._from_record(item)
        story["parts"] = [_plain(part) for part in _without_repeats(parts, headline_of(item))]
        if diagnosis and (diagnosis.search or diagnosis.toggle):
            drawn = ("status", "search", "toggle", "rate", "commit", "last_green")
            story["runs"] = {name: msgspec.to_builtins(getattr(diagnosis, name)) for name in drawn}
        return story

    def _from_chain(self, item: Item) -> Iterator[Part]:
        chain = item.chain
        assert chain and chain.diagnosis
        diagnosis = chain.diagnosis
        if diagnosis.toggle:  # the picture takes the place of their table
            diagnosis = replace(diagnosis, toggle=(), narrowed=())
        told = (chain.incident, diagnosis, chain.decision, ())
        for part in incident_parts(*told, whole=True, progress=chain):
            if isinstance(part, Code) and part.language == "diff":
                part = part if self._has_room(len(part.text)) else _too_large(item)
            if not isinstance(part, Title):
                yield part

    def _from_record(self, item: Item) -> Iterator[Part]:
        incident = item.incident
        rows = (
            ("Failure", incident.symptom),
            ("Best lead" if incident.cause_proven is False else "Cause", incident.cause),
            ("Commit", f"{(incident.commit or '')[:10]} {incident.commit_subject or ''}".strip()),
            ("Evidence", incident.evidence),
            ("Loop", incident.loop and f"`{incident.loop}`"),
            ("Decision", incident.gated_on),
        )
        yield Facts(tuple(row for row in rows if row[1]))
        if incident.diff:
            yield Heading("The diff")
            yield self._diff(item)
        if not item.in_full:
            yield Paragraph(f"Only the latest {IN_FULL:,} incidents have their diff and picture.")
        elif incident.version and incident.loop_built:
            yield Paragraph("There is no picture: this clone does not hold the incident's runs.")

    def _diff(self, item: Item) -> Part:
        named, root = item.incident.diff or "", self.memory.root
        if "\n" in named.strip():  # by hand, people paste the diff itself
            return Code(named, "diff")
        if not item.in_full:
            return Code(named)
        try:
            path = (root / named).resolve()
            # Resolving `.harness` as well would follow a link that a commit had put there.
            if not path.is_relative_to(root.resolve() / ".harness"):
                return Paragraph(f"Not shown: `{named}` is not a file inside `.harness`.")
            if not self._has_room(path.stat().st_size):
                return _too_large(item)
        except (OSError, ValueError, RuntimeError):
            text = None
        else:
            text = self.memory.read_diff(item.incident)
        if text is None:
            return Paragraph(f"Not shown: this clone has no readable file `{named}`.")
        return Code(text, "diff")

    def _has_room(self, size: int) -> bool:
        fits = size <= min(MAX_DIFF_BYTES, self.diff_bytes_left)
        self.diff_bytes_left -= size * fits
        return fits


def _too_large(item: Item) -> Part:
    return Paragraph(f"The diff is too large for this page. Read it in `{item.incident.diff}`.")


def _without_repeats(parts: Iterator[Part], headline: str) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, Facts):
            part = Facts(tuple(row for row in part.rows if row[1] != headline))
        yield part


def _plain(part: Part) -> list[Any]:
    return [type(part).__name__, *(getattr(part, each.name) for each in fields(part))]
