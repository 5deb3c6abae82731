"""From failed jobs to ranked entries: one for each failure, however often it was seen. Pure."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from redproof.forge.base import matrix_of
from redproof.model.sweep import RANKS, Entry, Watch
from redproof.sweep.advice import advised
from redproof.sweep.classes import classify, errors_of
from redproof.sweep.history import JobAttempt, Outcome, Sighting, key_of, sightings
from redproof.sweep.rates import flaky_tests
from redproof.text import count
from redproof.triage.signature import sign

UNLISTED = "unlisted"  # the id of the entry that stands for a look that failed

_NO_PASS: dict[Outcome, str] = {
    "left-out": "left the job out",
    "not-run": "did not run that step to its end",
    "tolerated": "was allowed to fail it, and did",
    "nothing": "passed with nothing to check",
    "skipped": "passed, but seems to have skipped the failing test",
    "missing": "passed, but seems not to have run the failing test",
    "unread": "passed, but its log could not be fetched yet",
    "unlisted": "has jobs that could not be listed",
}

Group = Sequence[Sighting]


class Entries(NamedTuple):
    open: tuple[Entry, ...]
    closed: tuple[Entry, ...]  # since the last report
    told: dict[str, str]  # the watch's `told`, once these are reported


def entries_of(watch: Watch, loop: str | None) -> Entries:
    everything = sightings(watch)
    listed = {entry.id for entry in watch.entries}
    # By run: one cell of a matrix may be read, or found mended, a beat after another.
    reported = {(int(key.partition("/")[0]), name) for key, name in watch.told.items()}
    opened: list[Entry] = []
    closed: dict[str, Entry] = {}
    told: dict[str, str] = {}
    for (name, cure), group in _groups(everything).items():
        known = [(each.run.id, name) in reported for each in group]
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
    still = {entry.id: entry.runs for entry in opened}
    if watch.problem:
        opened.append(_unlisted(watch, loop))
    # An earlier spell of an open entry is news of its own, but a mended cell of it is not.
    ended = tuple(
        entry
        for name, entry in closed.items()
        if name not in still or (entry.new and entry.runs[-1] < still[name][0])
    )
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
        workflow = "" if job.ending == "unpaid" else run.workflow_id  # a bill stops them all
        parts = ["unread", workflow, job.reason if job.infrastructure or not job.id else ""]
    elif reading.vague:  # only cells of one matrix can be taken to fail alike
        parts = [job.signature or "", run.workflow_id, matrix_of(job.name)]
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
    paths = [posixpath.join(lead.job.folder, each.path) for each in failures if each.path]
    followers = {key_of(each.run, job): job.name for each in group for job in each.followers}
    entry = Entry(
        class_=class_,
        jobs=tuple(dict.fromkeys(each.job.name for each in group)),
        summary=reading.summary if reading else _unread(group),
        id=name,
        evidence=evidence,
        kind=reading.kind if reading else "config" if lead.run.defect else "other",
        signature=lead.job.signature,
        errors=tuple(failure.signature for failure in failures),
        tests=tuple(dict.fromkeys(failure.test for failure in failures if failure.test)),
        paths=(lead.run.path,) if lead.run.defect else tuple(dict.fromkeys(paths)),
        excerpt=reading.excerpt if reading else (),
        workflows=tuple(dict.fromkeys(each.run.workflow for each in group if each.run.workflow)),
        sightings=tuple(each.key for each in group),
        followers=tuple(dict.fromkeys(followers.values())),
        follower_sightings=tuple(followers),
        url=lead.job.url or lead.run.url,
        history=_history(group, everything, watch),
        last_green=_if_seen(green),
        first_red=began or None,
        last_red=lead.run.commit or None,
        since=_if_seen(since),
        dependencies=next((each.job.drift for each in group if each.job.drift), ()),
        notes=_passed_over(group),
    )
    return advised(entry, group, watch.branch, loop)


def _if_seen(turn: JobAttempt | None) -> str | None:
    """Its commit. A green run's own word is too little."""
    return turn.run.commit if turn and turn.run.looked_up and turn.run.commit else None


def _passed_over(group: Group) -> tuple[str, ...]:
    """Why the entry is still open after a run that was not red."""
    for each in {one.lane: one for one in group}.values():
        last = each.after[-1] if each.after else None
        if (
            last
            and last.run.result != "failed"
            and last.outcome in _NO_PASS
            and last.run.id != each.run.id
        ):
            return (f"Run {last.run.id} closes nothing: it {_NO_PASS[last.outcome]}.",)
    return ()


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
    if lead.job.ending == "unpaid":
        return f"The forge did not start {count(len(names), 'job')}, for a matter of billing"
    if lead.job.reason and not lead.job.id:
        return lead.job.reason
    if lead.job.reason and len(names) == 1:
        return f"{lead.job.name} failed: {lead.job.reason}"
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
    own = [s for s in everything if s.reading and any(f.test == test for f in s.reading.failures)]
    for flaky in (each for each in flaky_tests(watch, own) if each.name == test):
        return f"`{test}` failed by chance in {flaky.failures} of {count(flaky.runs, 'run')}."
    return ""


def _ending(group: Group) -> str:
    cure = group[-1].cured_by
    if cure is None:
        return "Its jobs now fail in another way."
    how = "It passed" if cure.passed else f"The {'test' if cure.passing else 'job'} was gone"
    if cure.passed and any(job.result == "failed" for job in cure.passing):
        how = "Its step passed, before a later one failed,"
    return f"{how} on {cure.run.commit[:10] or 'a later commit'}, in run {cure.run.id}."


def _unlisted(watch: Watch, loop: str | None) -> Entry:
    entry = Entry(
        class_="unknown",
        jobs=(),
        summary=f"The state of {watch.branch} could not be read",
        id=UNLISTED,
        evidence=watch.problem,
    )
    return advised(entry, (), watch.branch, loop)


def _rank(entry: Entry) -> tuple[int, bool, int, int, str]:
    """Within a class: what still fails, in most jobs, and then what began last."""
    began = entry.runs[0] if entry.sightings else 0
    return RANKS.index(entry.class_), entry.outdated, -len(entry.jobs), -began, entry.id
