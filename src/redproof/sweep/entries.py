"""From failed jobs to ranked entries: one for each failure, however often it was seen. Pure."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from redproof.model.sweep import RANKS, Entry, Watch
from redproof.sweep.advice import advised
from redproof.sweep.classes import classify, errors_of
from redproof.sweep.history import JobAttempt, Sighting, sightings
from redproof.text import count
from redproof.triage.signature import sign

UNLISTED = "unlisted"  # the id of the entry that stands for a look that failed

Group = Sequence[Sighting]


class Entries(NamedTuple):
    open: tuple[Entry, ...]
    closed: tuple[Entry, ...]  # since the last report
    told: dict[str, str]  # the watch's `told`, once these are reported


def entries_of(watch: Watch, loop: str | None) -> Entries:
    everything = sightings(watch)
    listed = {entry.id for entry in watch.entries}
    opened: list[Entry] = []
    closed: dict[str, Entry] = {}
    told: dict[str, str] = {}
    for (name, cure), group in _groups(everything).items():
        known = [watch.told.get(each.key) == name for each in group]
        told |= {each.key: name for each in group}
        newer = None if cure else _what_replaced(group, watch)
        is_news = not any(known) and not (cure and all(each.run.old for each in group))
        absorbed = bool(newer and errors_of(group[-1]) and errors_of(group[-1]) <= newer)
        # Or a job that has been red for long would be listed again for each log that has expired.
        absorbed = absorbed or all(each.run.old and not each.reading for each in group)
        if not (cure or newer is not None):
            entry = _entry(name, group, everything, watch, loop)
            is_news = is_news or (name not in listed and not all(known))
            opened.append(replace(entry, new=is_news and not _is_a_remainder(entry, watch)))
        elif is_news and not cure and not absorbed:
            note = "Its jobs now fail in another way, so it may be fixed."
            entry = _entry(name, group, everything, watch, loop)
            opened.append(replace(entry, new=True, outdated=True, notes=(note,)))
        elif name in listed or (is_news and cure):
            entry = _entry(name, group, everything, watch, loop)
            is_news = is_news or (name in closed and closed[name].new)
            closed[name] = replace(entry, status="closed", new=is_news, notes=(_ending(group),))
    still = {entry.id for entry in opened}
    if watch.problem:
        opened.append(_unlisted(watch, loop))
    ended = tuple(entry for entry in closed.values() if entry.new or entry.id not in still)
    return Entries(tuple(sorted(opened, key=_rank)), ended, told)


def _groups(everything: list[Sighting]) -> dict[tuple[str, int], list[Sighting]]:
    """By entry and by the run that ended that spell of it, which is 0 while it lasts."""
    groups = defaultdict(list)
    for each in everything:
        cure = each.cured_by
        if cure and each.run.old and not (each.reading or each.job.problem):
            continue
        groups[_name(each), cure.run.id if cure else 0].append(each)
    return groups


def _name(sighting: Sighting) -> str:
    run, job, reading = sighting.run, sighting.job, sighting.reading
    if reading is None:
        parts = ["unread", run.workflow_id, job.reason if job.infrastructure else ""]
    elif reading.vague:  # only cells of one matrix can be taken to fail alike
        parts = [job.signature or "", run.workflow_id, re.split(r" \(|: \[", job.name)[0]]
    else:
        parts = [job.signature or ""]
    return sign(*parts)[-8:]


def _what_replaced(group: Group, watch: Watch) -> set[str] | None:
    """The errors that its jobs show instead. None while this one may merely be hidden by them."""
    errors: set[str] = set()
    for each in {one.lane: one for one in group}.values():
        later = [job for turn in each.after for job in turn.failed if not job.problem]
        readings = [watch.readings.get(job.signature or "") for job in later]
        own = each.reading
        is_clear = own and not (own.vague or own.transient or own.kind == "infrastructure")
        got_as_far = [
            reading
            for reading in readings
            if reading and not (reading.vague or reading.transient)
            if not (own and is_clear) or reading.kind == own.kind
        ]
        if not got_as_far:
            return None
        errors |= {failure.signature for failure in got_as_far[-1].failures}
    return errors


def _is_a_remainder(entry: Entry, watch: Watch) -> bool:
    """Some of a reported entry's failures were fixed. The rest are no news."""
    return any(entry.errors and set(entry.errors) < set(old.errors) for old in watch.entries)


def _entry(
    name: str, group: Group, everything: list[Sighting], watch: Watch, loop: str | None
) -> Entry:
    first, lead = group[0], group[-1]
    class_, evidence = classify(group, everything, list(watch.runs.values()))
    reading = lead.reading
    failures = reading.failures if reading else ()
    began, since = _beginning(first, watch)
    green = first.last_green
    entry = Entry(
        class_=class_,
        jobs=tuple(dict.fromkeys(each.job.name for each in group)),
        summary=reading.summary if reading else _unread(group),
        id=name,
        evidence=evidence,
        kind=reading.kind if reading else "other",
        signature=lead.job.signature,
        errors=tuple(failure.signature for failure in failures),
        tests=tuple(dict.fromkeys(failure.test for failure in failures if failure.test)),
        paths=tuple(dict.fromkeys(failure.path for failure in failures if failure.path)),
        excerpt=reading.excerpt if reading else (),
        workflows=tuple(dict.fromkeys(each.run.workflow for each in group if each.run.workflow)),
        sightings=tuple(each.key for each in group),
        url=lead.job.url or lead.run.url,
        history=_history(group, everything, watch),
        last_green=(green.run.commit or None) if green else None,
        first_red=began or None,
        last_red=lead.run.commit or None,
        since=(since.run.commit or None) if since else None,
        dependencies=next((each.job.drift for each in group if each.job.drift), ()),
    )
    return advised(entry, lead, watch.branch, loop)


def _beginning(first: Sighting, watch: Watch) -> tuple[str, JobAttempt | None]:
    """The first commit with these errors, and the last turn that was without them."""
    began, errors = first.run.commit, errors_of(first)
    for turn in reversed(first.before):
        if turn.passed:
            return began, turn
        for reading in filter(None, (watch.readings.get(j.signature or "") for j in turn.failed)):
            if errors and errors <= {failure.signature for failure in reading.failures}:
                began = turn.run.commit
            elif first.reading and reading.kind == first.reading.kind and reading.complete:
                return began, turn
    return began, None


def _unread(group: Group) -> str:
    lead, names = group[-1], {each.job.name for each in group if each.job.id}
    if len(names) > 1:
        return f"{len(names)} jobs failed, and no log of theirs could be read"
    step = f" in the step {lead.job.step}" if lead.job.step else ""
    what = "failed" if lead.job.id or lead.run.result == "failed" else "may have failed"
    return f"{lead.job.name} {what}{step}, and no log of that could be read"


def _history(group: Group, everything: list[Sighting], watch: Watch) -> str:
    lead = group[-1]
    reading = lead.reading
    test = next((f.test for f in reading.failures if f.test), None) if reading else None
    if test is None:
        return ""
    red = {
        each.run.id
        for each in everything
        if each.reading and any(failure.test == test for failure in each.reading.failures)
    }
    runs = [run for run in watch.runs.values() if run.workflow_id == lead.run.workflow_id]
    retried = sum(test in run.recovered for run in runs)
    more = f", and needed a second try in {retried}" if retried else ""
    total = len({run.id for run in runs} | red)
    return f"`{test}` is known to have failed in {len(red)} of {count(total, 'run')}{more}."


def _ending(group: Group) -> str:
    cure = group[-1].cured_by
    if cure is None:
        return "Its jobs now fail in another way."
    how = "The workflow passed without this job" if cure.absent else "It passed"
    return f"{how} on {cure.run.commit[:10] or 'a later commit'}, in run {cure.run.id}."


def _unlisted(watch: Watch, loop: str | None) -> Entry:
    entry = Entry(
        class_="unknown",
        jobs=(),
        summary=f"The state of {watch.branch} could not be read",
        id=UNLISTED,
        evidence=watch.problem,
    )
    return advised(entry, None, watch.branch, loop)


def _rank(entry: Entry) -> tuple[int, bool, int, int, str]:
    """Within a class: what still fails, in most jobs, and then what began last."""
    began = int(entry.sightings[0].partition("/")[0]) if entry.sightings else 0
    return RANKS.index(entry.class_), entry.outdated, -len(entry.jobs), -began, entry.id
