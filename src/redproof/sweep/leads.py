"""Add to an entry what the clone and the memory know: a suspect, related incidents, work done."""

from collections.abc import Sequence

from msgspec.structs import replace

from redproof.git.command import Git
from redproof.memory.progress import Progress, load_progress
from redproof.memory.search import similar
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.sweep import Blame, Entry, Watch, Work
from redproof.report.incident import status_of
from redproof.sweep.readings import storable
from redproof.sweep.reruns import notes_on
from redproof.sweep.suspects import with_suspects

MAX_WITH_LEADS = 20  # entries; each costs a scan of the incidents


def with_leads(git: Git, memory: Memory, watch: Watch, entries: Sequence[Entry]) -> list[Entry]:
    """For the highest ranked. What was found for a failure stands until it is seen again."""
    known = {
        (entry.id, entry.class_, entry.since, entry.first_red): entry for entry in watch.entries
    }
    found = list(entries)
    for at, entry in enumerate(entries[:MAX_WITH_LEADS]):
        if entry.class_ == "real":
            earlier = known.get((entry.id, entry.class_, entry.since, entry.first_red))
            if earlier and earlier.suspect and earlier.suspects:
                entry = replace(entry, suspect=earlier.suspect, suspects=earlier.suspects)
            else:
                entry = with_suspects(git, watch, entry)
            found[at] = replace(entry, related=_related(memory, entry, work_on(watch, entry)))
    return [_with_work(memory, watch, entry) for entry in found]


def as_last_known(watch: Watch, closed: Entry) -> Entry:
    """A closed entry keeps whom it blamed while it was open."""
    was = next((each for each in watch.entries if each.id == closed.id), closed)
    return replace(closed, suspects=was.suspects, culprit=was.culprit, incident=was.incident)


def work_on(watch: Watch, entry: Entry) -> Work | None:
    work = watch.work.get(entry.id)
    return work if work and work.sighting in entry.sightings else None


def _related(memory: Memory, entry: Entry, work: Work | None) -> tuple[str, ...]:
    others = (each for each in memory.incidents() if not work or each.id != work.incident)
    return tuple(
        storable(f"{each.id} ({each.outcome}): {each.cause or each.symptom}", 300)
        for each in similar(others, entry.summary, 3)
    )


def _with_work(memory: Memory, watch: Watch, entry: Entry) -> Entry:
    entry = replace(entry, notes=(*entry.notes, *notes_on(watch, entry)))
    if not (work := work_on(watch, entry)):
        return entry
    notes = [work.note or ("" if work.done else "A diagnosis has begun, and has not ended yet.")]
    chain = _latest_chain(memory, watch, work.incident)
    offer = watch.offers.get(chain.incident.id) if chain else None
    if chain:
        gate = chain.incident.gated_on if not chain.branch else ""
        notes += [storable(f"{chain.incident.id}: {status_of(chain)}. {gate}", 600)]
        notes += [f"Its report and next steps: {chain.incident.report}"] * bool(
            chain.incident.report
        )
    entry = replace(
        entry,
        diagnosis=work.diagnosis,
        incident=chain.incident.id if chain else work.incident,
        pull_request=offer.url if offer else None,
        notes=(*entry.notes, *filter(None, (*notes, offer and offer.note))),
    )
    proven = work.diagnosis and work.diagnosis.status == "proven"
    return _with_proof(entry, work.diagnosis) if proven and work.diagnosis else entry


def _latest_chain(memory: Memory, watch: Watch, incident: str | None) -> Progress | None:
    """The incident's own, or the one with which a person took it on to a delivery."""
    if incident is None:
        return None
    delivered = filter(None, (load_progress(memory, name) for name in reversed(watch.offers)))
    later = (chain for chain in delivered if chain.incident.continues == incident)
    return next(later, None) or load_progress(memory, incident)


def _with_proof(entry: Entry, diagnosis: Diagnosis) -> Entry:
    places = ", ".join(dict.fromkeys(f"`{each.path}`" for each in diagnosis.evidence))
    patch = f"Apply the patch below{f' to {places}' if places else ''}: it turns the loop green."
    fix = patch if diagnosis.patch and diagnosis.family != "dependency" else diagnosis.suggestion
    if entry.pull_request:
        fix = "Read the pull request, and merge it if you agree."
    return replace(entry, suspect=None, culprit=_culprit(diagnosis), fix=fix or entry.fix)


def _culprit(diagnosis: Diagnosis) -> Blame | None:
    if not diagnosis.commit:
        return None
    first = next(iter(diagnosis.evidence), None)
    return Blame(
        commit=diagnosis.commit,
        subject=storable(diagnosis.commit_subject or "", 80),
        path=first.path if first else None,
        line=first.start if first else None,
    )
