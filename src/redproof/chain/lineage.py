"""An incident and the work that continues it. A person may name any of them."""

import itertools
from dataclasses import dataclass

from redproof.chain import records
from redproof.errors import BadInput
from redproof.memory.progress import Progress, list_progress, load_progress
from redproof.memory.store import Memory
from redproof.model.incident import Incident, withdrawn_ids
from redproof.text import one_line


@dataclass(frozen=True)
class Lineage:
    original: str
    members: tuple[str, ...]
    named: Progress
    unfinished: Progress | None
    fixed: Incident | None
    withdrawn_by: str | None  # the correction that took back what the named record says


def lineage_of(memory: Memory, incident_id: str) -> Lineage:
    chains = [chain for chain in list_progress(memory) if chain.state != "done"]
    parents: dict[str, str | None] = {}
    fixed: list[Incident] = []
    withdrawn: dict[str, str] = {}
    named = None
    for incident in itertools.chain(memory.incidents(), (chain.incident for chain in chains)):
        parents.setdefault(incident.id, incident.continues)
        withdrawn |= dict.fromkeys(withdrawn_ids(incident), incident.id or "a correction")
        fixed += [incident] if incident.outcome == "fixed" and incident.verified else []
        named = named or (incident if incident.id == incident_id else None)
    # A stash or another branch can hide a record; the chain's own file is still there.
    progress = load_progress(memory, incident_id) if incident_id else None
    if progress is None and (named is None or not incident_id):
        raise BadInput(
            f"There is no incident {one_line(incident_id, 80)!r}.", "See `redproof memory list`."
        )
    if progress is None:
        assert named
        diagnosis = records.diagnosis_of(named, memory.read_diff(named))
        progress = Progress(incident=named, state="done", diagnosis=diagnosis)
    parents.setdefault(incident_id, progress.incident.continues)
    original = _root(parents, incident_id)
    return Lineage(
        original,
        tuple(name for name in parents if name and _root(parents, name) == original),
        progress,
        next((c for c in chains if _root(parents, c.incident.id) == original), None),
        next(
            (i for i in fixed if i.id not in withdrawn and _root(parents, i.id) == original), None
        ),
        withdrawn.get(incident_id) or withdrawn.get(original),
    )


def _root(parents: dict[str, str | None], incident_id: str) -> str:
    seen = [incident_id]
    while (parent := parents.get(seen[-1])) and parent not in seen:
        seen.append(parent)
    return seen[-1]
