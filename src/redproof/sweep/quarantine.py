"""What CI has shown of flaky tests, and what follows from it for the quarantine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import takewhile

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.moment import parse_time
from redproof.model.quarantine import Listing, Notice, Quarantined, Retried, Sighted, TestError
from redproof.model.sweep import SeenJob, Watch
from redproof.quarantine import file
from redproof.quarantine.commands import adding, releasing
from redproof.quarantine.errors import error_of
from redproof.quarantine.evidence import seen_here, since_release
from redproof.quarantine.rerun import RERUNS_IF_LISTED
from redproof.sweep.history import sightings, workflows
from redproof.sweep.rates import is_a_flake
from redproof.sweep.store import load_state, reported_watch
from redproof.text import count

EXPIRING_DAYS = 3
CANDIDATE_DAYS = 7  # since its last flake
MAX_CANDIDATES = 10
STEADY_RUNS = 5  # in a row, in each of which it failed at first


def evidence(memory: Memory) -> list[Sighted]:
    """What this clone has seen, and what the sweeper has."""
    return since_release(memory, [*seen_here(memory), *_seen_in_ci(_watch(memory))])


def listing(git: Git, memory: Memory, today: date) -> Listing:
    entries = file.entries(git)
    return Listing(entries, notices(entries, evidence(memory), _watch(memory), today))


def notices_of(git: Git, memory: Memory, watch: Watch, today: date) -> tuple[Notice, ...]:
    """For the sweeper's report, which says the same in every clone."""
    return notices(file.entries(git), since_release(memory, _seen_in_ci(watch)), watch, today)


def notices(
    entries: Sequence[Quarantined], seen: Sequence[Sighted], watch: Watch, today: date
) -> tuple[Notice, ...]:
    """Most pressing first, and one for a test."""
    found: dict[str, Notice] = {}
    for notice in (
        *(each for entry in entries if (each := _steady(entry, watch))),
        *(each for entry in entries if (each := _ending(entry, today))),
        *_candidates(entries, seen, watch, today)[:MAX_CANDIDATES],
    ):
        found.setdefault(notice.test, notice)
    return tuple(found.values())


def _watch(memory: Memory) -> Watch:
    """The sweeper's damaged state is told elsewhere, and must not stand in the way here."""
    try:
        return reported_watch(load_state(memory)) or Watch(source="", branch="")
    except BadInput:
        return Watch(source="", branch="")


def _seen_in_ci(watch: Watch) -> Iterator[Sighted]:
    for run in (run for history in workflows(watch).values() for run in history):
        for each in (each for job in run.jobs for each in job.retried or () if each.passed):
            yield Sighted(test=each.test, errors=each.errors, ts=run.started, commit=run.commit)
    for sighting in filter(is_a_flake, sightings(watch)):
        run, reading = sighting.run, sighting.reading
        if reading and not (sighting.job.problem or sighting.job.retried or reading.transient):
            errors = defaultdict(list)
            for failure in reading.failures:
                errors[failure.test].append(error_of(failure))
            for test in filter(None, errors):
                yield Sighted(test=test, errors=(*errors[test],), ts=run.started, commit=run.commit)


def _steady(entry: Quarantined, watch: Watch) -> Notice | None:
    if why := _why_steady(entry.test, watch):
        told = (each.diagnose for each in watch.entries if entry.test in each.tests)
        command = next(told, None) or "redproof diagnose -- COMMAND"
        return Notice(kind="steady", test=entry.test, why=why, command=command)
    return None


def _why_steady(test: str, watch: Watch) -> str | None:
    """A test that another breaks fails every time, though it passes on each rerun."""
    for name, jobs in _latest_first(watch):
        failing = list(takewhile(bool, (_failure_in(job, test, watch) for job in jobs)))
        last = next(iter(failing), None)
        if last and not last.passed and last.failures > RERUNS_IF_LISTED:
            return f"In the last run of {name} it failed all {last.failures} times."
        if len(failing) >= STEADY_RUNS:
            alone = " It passes when it is run alone." if last and last.passed else ""
            return f"It failed in each of the last {len(failing)} runs of {name}.{alone}"
    return None


def _latest_first(watch: Watch) -> Iterator[tuple[str, Iterable[SeenJob | None]]]:
    """Each job's attempts. None stands for a run that passed, and whose jobs are not known."""
    for history in workflows(watch).values():
        for name in sorted({job.name for run in history for job in run.jobs}):
            attempts: list[SeenJob | None] = []
            for run in history:
                ours = [job for job in run.jobs if job.name == name and job.result != "neither"]
                attempts += ours or [None] * (run.result == "passed" and not run.looked_up)
            yield name, reversed(attempts)


def _failure_in(job: SeenJob | None, test: str, watch: Watch) -> Retried | None:
    if job is None:
        return None
    if job.retried:
        return next((each for each in job.retried if each.test == test), None)
    reading = watch.readings.get(job.signature or "")
    has_failed = reading and any(failure.test == test for failure in reading.failures)
    return Retried(test=test, errors=()) if has_failed else None


def _ending(entry: Quarantined, today: date) -> Notice | None:
    if (entry.until - today).days > EXPIRING_DAYS:
        return None
    is_over = entry.has_expired(today)
    why = f"Its last day {'was' if is_over else 'is'} {entry.until}, and its owner is {entry.by}."
    return Notice(
        kind="expired" if is_over else "expiring",
        test=entry.test,
        why=why,
        command=releasing(entry.test),
    )


def _candidates(
    entries: Sequence[Quarantined], seen: Sequence[Sighted], watch: Watch, today: date
) -> list[Notice]:
    """Most often first."""
    uncovered: dict[str, list[tuple[date, TestError]]] = defaultdict(list)
    for each in seen:
        ours = [entry for entry in entries if entry.test == each.test]
        new = (error for error in each.errors if not any(entry.names(error) for entry in ours))
        if (error := next(new, None)) and (when := parse_time(each.ts)):
            uncovered[each.test].append((when.date(), error))
    found = []
    for test, flakes in sorted(uncovered.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        day, error = max(flakes, key=lambda flake: flake[0])
        if (today - day).days <= CANDIDATE_DAYS and not _why_steady(test, watch):
            times = "once" if len(flakes) == 1 else count(len(flakes), "time")
            why = f"It failed and passed on one state {times}, last on {day}: {error.message}"
            found.append(Notice(kind="candidate", test=test, why=why, command=adding(test, day)))
    return found
