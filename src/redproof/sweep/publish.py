"""End a beat: rank its entries, have them verified, and write the three files."""

import secrets
import time
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from redproof.errors import BadInput
from redproof.memory import jsonl
from redproof.memory.files import file_name, write_atomically
from redproof.memory.state_files import RUN_LOG, SWEEP_REPORT, SWEEP_STATE
from redproof.model.moment import timestamp
from redproof.model.quarantine import Notice
from redproof.model.sweep import QUIET_BEATS, Beat, LogLine, State, Stop, Watch
from redproof.report.sweep import report_text, state_text
from redproof.sweep import verifier
from redproof.sweep.entries import entries_of
from redproof.sweep.history import verdict, workflows
from redproof.sweep.leads import as_last_known, with_leads
from redproof.sweep.limits import Halt, model_tokens
from redproof.sweep.quarantine import notices_of
from redproof.sweep.session import Session
from redproof.text import count

MAX_CLOSED = 20


@dataclass
class Meter:
    """What the beat has used."""

    tokens_before: int
    requests_before: int
    started: float = field(default_factory=time.monotonic)
    suffix: str = field(default_factory=lambda: secrets.token_hex(3))

    def run_id(self, session: Session) -> str:
        return f"{timestamp(session.now)}-{self.suffix}"


def count_beat(session: Session, state: State, meter: Meter) -> None:
    recent = timestamp(session.now - timedelta(days=2))
    state.beats = {name: ts for name, ts in state.beats.items() if ts >= recent}
    state.beats[meter.run_id(session)] = timestamp(session.now)


def publish(session: Session, state: State, watch: Watch, meter: Meter, *, awake: bool) -> Beat:
    """Tell each failure, and remember that it was told."""
    beat, told = draft(session, watch)
    before = (watch.told, watch.entries, watch.quiet)
    if any(entry.new for entry in (*beat.failures, *beat.closed)):
        watch.quiet, awake = 0, True
    elif awake and not watch.problem:
        watch.quiet = min(watch.quiet + 1, QUIET_BEATS)
    beat = replace(beat, run_id=meter.run_id(session) if awake else None)
    beat = _verified(replace(beat, **_outcome(session, watch, beat)), watch, meter, session)
    watch.told = told
    watch.entries = tuple(replace(entry, new=False) for entry in beat.failures)
    watch.closed = (*(replace(e, new=False, diagnosis=None) for e in beat.closed), *watch.closed)
    watch.closed = watch.closed[:MAX_CLOSED]
    open_ids = {entry.id for entry in beat.failures}
    watch.work = {name: work for name, work in watch.work.items() if name in open_ids}
    watch.contained = [
        each if each.entry in open_ids else replace(each, entry="") for each in watch.contained
    ]
    if awake or before != (watch.told, watch.entries, watch.quiet):
        watch.looked = beat.ts
    write_files(session, watch, beat)
    if awake:
        count_beat(session, state, meter)
        jsonl.append(own_file(session, RUN_LOG), [_log_line(session, beat, meter)])
    return beat


def halted(session: Session, watch: Watch, halt: Halt) -> Beat:
    """What was last known, and why that is all."""
    beat = replace(
        _bare(session, watch), failures=watch.entries, stop=halt.stop, reason=halt.reason
    )
    write_files(session, watch, beat)
    return beat


def draft(session: Session, watch: Watch) -> tuple[Beat, dict[str, str]]:
    found = entries_of(watch, session.loop)
    failures = with_leads(session.git, session.memory, watch, found.open)
    closed = tuple(as_last_known(watch, entry) for entry in found.closed)
    bare = _bare(session, replace(watch, entries=tuple(failures)))
    return replace(bare, failures=tuple(failures), closed=closed), found.told


def write_interim(session: Session, watch: Watch, meter: Meter) -> None:
    """So that a long diagnosis does not hold the report back."""
    beat = replace(draft(session, watch)[0], reason="The beat is still at work.")
    write_files(session, replace(watch, looked=beat.ts), _verified(beat, watch, meter, session))


def write_files(session: Session, watch: Watch, beat: Beat) -> None:
    texts = {SWEEP_REPORT: report_text(beat, watch), SWEEP_STATE: state_text(beat, watch)}
    for name, text in texts.items():
        path, data = own_file(session, _for_branch(name, watch)), text.encode()
        if not path.is_file() or path.read_bytes() != data:
            write_atomically(path, data)


def own_file(session: Session, name: str) -> Path:
    path = session.memory.root / name
    if path.is_symlink() or path.parent.is_symlink():
        raise BadInput(f"{name} is behind a symbolic link.", "The sweeper writes only in the tree.")
    return path


def _for_branch(name: str, watch: Watch) -> str:
    """The state branch carries only the plain names."""
    return name.replace(".md", f".{file_name(watch.branch)}.md") if watch.aside else name


def _bare(session: Session, watch: Watch) -> Beat:
    last = (history[-1] for history in workflows(watch).values())
    flakes: tuple[Notice, ...] = ()
    problems = session.problems
    try:
        flakes = notices_of(session.git, session.memory, watch, session.now.date())
    except BadInput as error:  # a damaged quarantine file must not hold the report back
        problems = [*problems, str(error)]
    return Beat(
        failures=(),
        stop="success",
        report=str(session.memory.root / _for_branch(SWEEP_REPORT, watch)),
        reason="",
        repository=session.source or None,
        branch=session.branch,
        level=session.promotion.level,
        ts=timestamp(session.now),
        last_run_seen=watch.last_run_seen,
        cancelled=tuple(
            run.workflow or f"run {run.id}"
            for run in last
            if run.cancelled and verdict(run) == "neither"
        ),
        actions=tuple(session.actions),
        contained=tuple(session.contained),
        flakes=flakes,
        problems=tuple(problems),
        tripped=session.promotion.tripped,
        demoted=session.promotion.demoted,
        waiting=session.waiting,
        retry_at=session.retry_at,
    )


def _outcome(session: Session, watch: Watch, beat: Beat) -> dict[str, object]:
    stop: Stop = "success"
    new = sum(entry.new for entry in (*beat.failures, *beat.closed))
    reason = f"{count(new, 'new failure')}." if new else "No new failure."
    if watch.problem:
        stop, reason = "error", "The branch could not be read, so this is not an all-clear."
    elif session.problems:
        stop, reason = "error", f"{reason} Some of the beat's work could not be done."
    elif watch.quiet >= QUIET_BEATS:
        stop, reason = "quiet", f"No new failure in {QUIET_BEATS} beats: it rests until there is."
    if not watch.problem and not workflows(watch):
        reason += f" No finished run of {watch.branch} was found: check its name and `ignore`."
    if session.forgets:
        reason += " A CI runner forgets this beat, and its limits, unless `state_branch` is on."
    problems = (*filter(None, [watch.problem]), *session.problems)
    return {"stop": stop, "reason": reason, "problems": problems}


def _verified(beat: Beat, watch: Watch, meter: Meter, session: Session) -> Beat:
    grade = verifier.grade(
        report=report_text(beat, watch),
        state=state_text(beat, watch),
        log_line=_log_line(session, beat, meter),
        evidence=msgspec.to_builtins(watch),
    )
    failures = tuple(
        replace(entry, verified=not objections, objections=objections)
        for entry in beat.failures
        for objections in [tuple(grade.entries.get(entry.id, ["It is not in the report."]))]
    )
    problems = (*beat.problems, *(f"The verifier objects: {each}" for each in grade.overall))
    beat = replace(beat, failures=failures, problems=problems)
    if beat.stop != "error" and (grade.overall or not all(entry.verified for entry in failures)):
        return replace(beat, stop="unverified", reason="The verifier objects to this report.")
    return beat


def _log_line(session: Session, beat: Beat, meter: Meter) -> dict[str, object]:
    news = [entry for entry in beat.failures if entry.new and not entry.pull_request]
    line = LogLine(
        run_id=meter.run_id(session),
        duration_s=round(time.monotonic() - meter.started, 2),
        items_found=len(beat.failures),
        actions_taken=len(beat.actions),
        escalations=sum(entry.class_ in ("real", "unknown") for entry in news),
        tokens_estimate=max(model_tokens(session.memory, session.now) - meter.tokens_before, 0),
        outcome=beat.stop,
        ts=beat.ts,
        level=beat.level,
        unverified=sum(not entry.verified for entry in beat.failures),
    )
    return msgspec.structs.asdict(line)
