"""Every incident, chain in progress and unreadable line, newest first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from redproof.errors import BadInput
from redproof.gate.breaker import outcome_of
from redproof.gate.known import normalise
from redproof.memory.files import file_name
from redproof.memory.progress import Progress, has_died, load_progress
from redproof.memory.store import Memory
from redproof.model.incident import Incident, Record, read_incident, withdrawn_ids
from redproof.model.journal import JournalEntry
from redproof.model.moment import parse_time

# Older incidents show their record, without the diff and the picture that other files hold.
IN_FULL = 5_000
# People often fix a failure and tell nobody, so a stop cannot wait for ever.
PATIENCE = timedelta(days=14)

_RECORDED = ("fixed", "stopped-at-gate", "gave-up", "breaker-tripped")
_WITHDRAWN = "Withdrawn by"
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(slots=True)
class Item:
    incident: Incident
    line: int | None = None  # None: the incident file does not hold it
    record: Record | None = None  # as it was written
    problem: str = ""  # why its line cannot be read
    chain: Progress | None = None
    died: bool = False
    key: str = ""  # names it in a link
    withdrawn: bool = False
    dismissed: JournalEntry | None = None
    related: tuple[tuple[str, str], ...] = ()  # how, and the other incident's id
    in_full: bool = False
    when: datetime | None = field(init=False)

    def __post_init__(self) -> None:
        self.when = parse_time(self.incident.ts)

    @property
    def state(self) -> str:
        return self.chain.state if self.chain else "done"


@dataclass(frozen=True)
class IncidentHistory:
    items: list[Item]
    problems: list[str]  # files that could not be used


def read_history(memory: Memory) -> IncidentHistory:
    items, problems = list(_recorded(memory)), []

    def load(incident_id: str) -> Progress | None:
        try:
            return load_progress(memory, incident_id)
        except BadInput as error:
            problems.append(str(error))
            return None

    saved = {PurePosixPath(name).stem for name in memory.list_state("chains")}
    unrecorded = saved - {file_name(item.incident.id) for item in items}
    for chain in filter(None, map(load, sorted(unrecorded))):
        items.append(Item(chain.incident, chain=chain, died=has_died(memory, chain)))
    _name(items)
    _relate(items)
    dismissals = memory.dismissals()
    items.reverse()  # of two in one second, the later line is the newer
    items.sort(key=lambda item: item.when or _UNDATED, reverse=True)
    for place, item in enumerate(items):
        item.dismissed = dismissals.get(item.incident.id)
        item.in_full = place < IN_FULL or item.chain is not None
        is_first_of_its_id = item.key == item.incident.id
        if item.in_full and not item.chain and is_first_of_its_id and file_name(item.key) in saved:
            item.chain = load(item.key)
    return IncidentHistory(items, problems)


def _recorded(memory: Memory) -> Iterator[Item]:
    for entry in memory.entries():
        if entry.record is None:
            nothing = Incident(id="", ts="", outcome="")
            yield Item(nothing, entry.line, {"text": entry.text}, entry.problem)
        else:
            yield Item(read_incident(entry.record), entry.line, entry.record)


def _name(items: list[Item]) -> None:
    ids = {item.incident.id for item in items}
    taken = {""}
    for item in items:
        item.key = item.incident.id
        if item.key in taken:
            item.key = f"line-{item.line}"
            while item.key in taken or item.key in ids:  # a line can hold several records
                item.key += "+"
        taken.add(item.key)


def _relate(items: list[Item]) -> None:
    """A merge can reorder the file, so a correction counts wherever it stands."""
    named_by: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for item in items:
        if continued := item.incident.continues:
            item.related += (("Continues", continued),)
            named_by[continued].append(("Continued in", item.key))
        for name in withdrawn_ids(item.incident):
            item.related += (("Corrects", name),)
            named_by[name].append((_WITHDRAWN, item.key))
    for item in items:
        item.related += tuple(named_by.get(item.incident.id.strip(), ()))
        item.withdrawn = any(how == _WITHDRAWN for how, _ in item.related)


def group_of(item: Item) -> str:
    if item.problem:
        return "unreadable"
    if item.state != "done":
        return "in-progress"
    written = item.incident.outcome
    outcome = written if written in _RECORDED else outcome_of(item.incident)
    return outcome if outcome in _RECORDED else "other"


def cause_of(item: Item) -> str:
    """Equal for two incidents with one cause. A guess is no cause."""
    incident = item.incident
    if incident.cause_proven is False or item.withdrawn:
        return ""
    return incident.cause_key or normalise(incident.cause)


def headline_of(item: Item) -> str:
    if item.problem:
        return f"Line {item.line} of the incident file {item.problem}."
    incident = item.incident
    others = (value for value in incident.extra.values() if isinstance(value, str))
    cause = "" if incident.cause_proven is False else incident.cause  # a guess is no headline
    title = incident.extra.get("title")  # of a record kept by hand
    if isinstance(title, str) and title.strip():
        return title
    said = cause or incident.symptom or _lead(item) or incident.gated_on or incident.loop
    return said or max(others, key=len, default="") or "No cause or symptom was recorded."


def byline_of(item: Item) -> str:
    said = (item.incident.symptom, _lead(item) or item.incident.cause)
    return next((text for text in said if text and text != headline_of(item)), "")


def _lead(item: Item) -> str:
    incident = item.incident
    return (
        f"Best lead: {incident.cause}" if incident.cause and incident.cause_proven is False else ""
    )
