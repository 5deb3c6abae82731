"""Run the configured loop, or an allowed job's steps, for the entries that are due.

Nothing from a log is run or installed here: a log only chooses among a workflow's own steps, and
decides which diagnosis fits an entry.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from redproof.chain.heal import heal
from redproof.diagnose.engine import diagnose
from redproof.diagnose.logged import same_test
from redproof.errors import BadInput, RedproofError
from redproof.git.command import Git
from redproof.memory.remote import Unreachable, fetch_tip
from redproof.model.diagnosis import Diagnosis
from redproof.model.request import Request, Watcher
from redproof.model.sweep import Entry, Reading, State, Watch
from redproof.redact import redact_fields
from redproof.replay.failed import FailedRun
from redproof.replay.from_run import from_failed
from redproof.sweep.advice import good_commit
from redproof.sweep.readings import storable
from redproof.sweep.session import Session
from redproof.triage.signature import mask

MAX_REVISIONS = 200
_SAME_WORDS = 0.8


@dataclass(frozen=True)
class Diagnosed:
    diagnosis: Diagnosis
    incident: str | None = None


def investigate(session: Session, entries: Sequence[Entry], watcher: Watcher) -> None:
    groups: dict[str | None, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(session.replayed_job(entry), []).append(entry)
    for job, group in groups.items():
        _investigate(session, group, job, watcher)


def _investigate(
    session: Session, entries: Sequence[Entry], job: str | None, watcher: Watcher
) -> None:
    commit, findings, note, done = "", list[Diagnosed](), "", True
    try:
        commit = _red_commit(session, entries)
        request = Request(
            command=session.loop or "",
            good=_good(session.git, entries, commit),
            revision=commit,
            withhold_tokens=True,
            swept=True,
        )
        request = _replaying(session, entries, job, request, watcher) if job else request
        run = _heal if session.promotion.level == "L2" else _diagnose
        findings, note = run(session, request, entries, watcher)
        done = not note
        ran = f"Replayed the job `{storable(job)}`" if job else f"Ran `{storable(request.command)}`"
        if not (request.replay and request.replay.obstacle):
            session.actions.append(f"{ran} on {commit[:10]} to diagnose it.")
    except RedproofError as error:
        note, done = f"It could not be diagnosed. {error}", False

    def keep(_: State, watch: Watch) -> None:
        for entry in entries:
            reading = watch.readings.get(entry.signature or "")
            found = next((f for f in findings if reading and explains(f.diagnosis, reading)), None)
            if work := watch.work.get(entry.id):
                watch.work[entry.id] = replace(
                    work,
                    done=done,
                    note=storable(note or ("" if found else _no_match(findings, commit)), 600),
                    diagnosis=_storable(found.diagnosis) if found else None,
                    incident=found.incident if found else None,
                )

    session.change(keep)


def _replaying(
    session: Session, entries: Sequence[Entry], name: str, asked: Request, watcher: Watcher
) -> Request:
    """The forge is asked again, and only for the branch's own runs: stored ones may be altered."""
    forge, latest = session.forge, max(entry.runs[-1] for entry in entries)
    assert forge
    runs = forge.runs(session.branch, lambda runs: all(run.id > latest for run in runs))
    run = next((run for run in runs if run.id == latest), None)
    jobs = [job for job in forge.jobs(run) if job.name == name and job.failed] if run else []
    if not (run and jobs):
        raise BadInput(f"The forge no longer lists the failed job `{name}` of run {latest}.")
    failed = FailedRun(forge, run, run.url, jobs[-1:])
    return from_failed(session.git, failed, asked, session.settings, watcher).request


def explains(diagnosis: Diagnosis, reading: Reading) -> bool:
    """Whether the loop failed here as the job did in CI: the same test, with the same error."""
    symptom = diagnosis.symptom
    for failure in reading.failures if diagnosis.loop_built else ():
        named = [test for test in diagnosis.tests if same_test(test, failure.test or "")]
        if failure.test and diagnosis.tests and not named:
            continue
        # A symptom quotes only its first test's error. The others were cured along with that one.
        if named and not symptom.startswith(named[0]):
            return True
        error = symptom.removeprefix(named[0]) if named else symptom
        few, many = sorted((_words(failure.message), _words(error)), key=len)
        if few and len(few & many) >= _SAME_WORDS * len(few):
            return True
    return False


def _diagnose(
    session: Session, request: Request, _: Sequence[Entry], watcher: Watcher
) -> tuple[list[Diagnosed], str]:
    found = diagnose(session.git, session.git.root, request, session.settings, watcher)
    return [Diagnosed(each) for each in (found, *found.others) if found.status != "green"], ""


def _heal(
    session: Session, request: Request, entries: Sequence[Entry], watcher: Watcher
) -> tuple[list[Diagnosed], str]:
    """Also gives the reason why it should be tried again, if it should."""

    def own(_: State, watch: Watch) -> str:
        watch.revisions = [*watch.revisions, request.revision or ""][-MAX_REVISIONS:]
        stopped = (each for each in watch.contained if each.entry in {e.id for e in entries})
        return " ".join(f"{each.what} To undo: {each.undo}" for each in stopped)

    results = heal(session.git, session.git.root, request, "", watcher, session.change(own))
    cut_short = (
        f"{each.incident.id}: {each.incident.gated_on}"
        for each in results
        if each.incident.stop_reason in ("breaker", "error", "crash") and not each.repeated
    )
    found = [Diagnosed(each.diagnosis, each.incident.id) for each in results if each.diagnosis]
    return found, next(cut_short, "")


def _red_commit(session: Session, entries: Sequence[Entry]) -> str:
    """At L1 the commit that failed. At L2 the tip, since a fix is only of use there."""
    git = session.git
    red = max(entries, key=lambda entry: entry.runs[-1]).last_red
    tip = None
    if session.promotion.level == "L2":
        tip = fetch_tip(git, session.branch)
        tip = tip or git.find_commit(f"refs/heads/{session.branch}")
    elif not (red and git.find_commit(red)):
        with suppress(Unreachable):
            fetch_tip(git, session.branch)
    if not (red and (found := git.find_commit(red))):
        raise BadInput(
            f"This clone does not have the commit {(red or 'that failed')[:11]}.",
            "Sweep in a full clone of that repository.",
        )
    return tip or found


def _good(git: Git, entries: Sequence[Entry], commit: str) -> str | None:
    good, *others = {good_commit(entry) for entry in entries}
    usable = good and not others and git.succeeds("merge-base", "--is-ancestor", good, commit)
    return good if usable and good != commit else None


def _no_match(findings: list[Diagnosed], commit: str) -> str:
    if not findings:
        return f"The configured loop passes here on {commit[:10]}, so there is no diagnosis."
    first = findings[0].diagnosis
    if not first.loop_built:
        return " ".join(["There is no diagnosis.", *first.narrowed, first.would_prove or ""])
    recorded = f" See {findings[0].incident}." if findings[0].incident else ""
    return f"Here the loop fails in another way: {first.symptom}.{recorded}"


def _storable(diagnosis: Diagnosis) -> Diagnosis:
    plain = msgspec.to_builtins(replace(diagnosis, others=()))
    return msgspec.convert(redact_fields(plain), Diagnosis)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", mask(text))) - {"AssertionError"}
