"""Add to an entry what the clone and the memory know: a suspect, related incidents, work done."""

from collections.abc import Sequence

from msgspec.structs import replace

from redproof.git.command import Git
from redproof.memory.progress import Progress, load_progress
from redproof.memory.search import similar
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.sweep import Entry, Watch, Work
from redproof.report.incident import status_of
from redproof.sweep.readings import storable
from redproof.text import count

MAX_COMMITS = 200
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
            entry = replace(entry, suspect=earlier.suspect if earlier else None)
            entry = entry if entry.suspect else _with_suspect(git, watch, entry)
            found[at] = replace(entry, related=_related(memory, entry, work_on(watch, entry)))
    return [_with_work(memory, watch, entry) for entry in found]


def work_on(watch: Watch, entry: Entry) -> Work | None:
    work = watch.work.get(entry.id)
    return work if work and work.sighting in entry.sightings else None


def _with_suspect(git: Git, watch: Watch, entry: Entry) -> Entry:
    since, red = entry.since, entry.first_red
    if not since or not red:
        return entry
    if since == red:
        lead = (
            "the changed packages" if entry.dependencies else "dependencies, services or the date"
        )
        return replace(entry, suspect=f"No commit: {red[:10]} passed before. Look at {lead}.")
    title = next((run.title for run in watch.runs.values() if run.commit == red), "")
    commits = _commits(git, since, red)
    if not commits:
        said = f"or another commit after {since[:10]}; this clone does not have them"
        return replace(entry, suspect=f"{_named(red, title)}, {said}. Not proven.")
    touching = [each for each in commits if _touched(each[2], entry.paths)]
    commit, subject, files = (touching or commits)[0]
    why = f"the only commit since {since[:10]}"
    if len(commits) > 1:
        among = f"of {count(len(commits), 'commit')} since {since[:10]}"
        why = f"the last {among}" + (f" to touch `{_touched(files, entry.paths)}`" * bool(touching))
    return replace(entry, suspect=f"{_named(commit, subject)}, {why}. Not proven.{_changed(files)}")


def _changed(files: list[str]) -> str:
    more = f" and {len(files) - 3} more" if len(files) > 3 else ""
    names = ", ".join(f"`{storable(name, 100)}`" for name in files[:3])
    return f" It changes {names}{more}." if files else ""


def _named(commit: str, subject: str) -> str:
    return f"{commit[:10]} “{storable(subject, 80)}”" if subject else commit[:10]


def _commits(git: Git, since: str, red: str) -> list[tuple[str, str, list[str]]]:
    """Newest first, each with its subject and files. Empty if this clone lacks either end."""
    options = ("--first-parent", "-m", "--name-only", "--no-renames", "--no-show-signature")
    form = ("--format=%x00%H %s", f"--max-count={MAX_COMMITS}")
    done = git.attempt("log", *options, *form, f"{since}..{red}", "--")
    blocks = (block.split("\n") for block in done.stdout.decode(errors="replace").split("\0")[1:])
    return [(*head.partition(" ")[::2], list(filter(None, files))) for head, *files in blocks]


def _touched(files: list[str], paths: Sequence[str]) -> str:
    """A file in the error, or the one that a test in it is named after."""
    wanted = {_subject(path) for path in paths}
    return next((name for name in files if _subject(name) in wanted), "")


def _subject(path: str) -> str:
    stem = path.replace("\\", "/").rpartition("/")[2].partition(".")[0].lower()
    return stem.removeprefix("test_").removesuffix("_test").removesuffix("test")


def _related(memory: Memory, entry: Entry, work: Work | None) -> tuple[str, ...]:
    others = (each for each in memory.incidents() if not work or each.id != work.incident)
    return tuple(
        storable(f"{each.id} ({each.outcome}): {each.cause or each.symptom}", 300)
        for each in similar(others, entry.summary, 3)
    )


def _with_work(memory: Memory, watch: Watch, entry: Entry) -> Entry:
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
    fix = patch if diagnosis.patch else diagnosis.suggestion
    if entry.pull_request:
        fix = "Read the pull request, and merge it if you agree."
    return replace(entry, suspect=None, fix=fix or entry.fix)
