"""Where a chain stands: its record, its report and the commands to run next."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from redproof.chain.breaker import check_breaker, note_remediations
from redproof.chain.case import Case, noted
from redproof.chain.next_steps import Here, after_chain
from redproof.memory.origins import note_origin
from redproof.memory.progress import Progress, State, load_progress, save_progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.model.journal import JournalEntry
from redproof.model.repair import Attempt
from redproof.model.request import Notice
from redproof.notify import notify
from redproof.redact import redact
from redproof.report.document import Part
from redproof.report.incident import NextStep, incident_parts, outcome_parts, status_of
from redproof.report.markdown import markdown


@dataclass(frozen=True)
class Handled:
    """One failure, and where its chain stands."""

    incident: Incident
    report: Path
    diagnosis: Diagnosis | None = None
    decision: Decision | None = None
    next_steps: tuple[NextStep, ...] = ()
    state: State = "done"
    branch: str | None = None
    progress: Progress | None = None
    repeated: bool = False  # an earlier chain's: this run found the same failure and did nothing
    dismissed: JournalEntry | None = None

    @property
    def cooldown_ending(self) -> str:
        if self.incident.outcome != "fixed":
            return self.incident.gated_on
        return "The loop is still green with the fix, so it is recorded as fixed."

    def parts_to_review(self) -> list[Part]:
        """The cause in brief, every line of the diff, and its verification."""
        story = (self.incident, self.diagnosis, self.decision, ())
        return list(incident_parts(*story, whole=False, progress=self.progress))

    def parts_after_review(self) -> list[Part]:
        assert self.progress
        return list(outcome_parts(self.progress, self.next_steps))

    def parts(self, *, whole: bool) -> list[Part]:
        story = (self.incident, self.diagnosis, self.decision, self.next_steps)
        return list(incident_parts(*story, whole=whole, progress=self.progress))


def status(case: Case, progress: Progress) -> Handled:
    """Writes nothing."""
    return Handled(
        progress.incident,
        case.memory.file_path(progress.incident.id, "report.md"),
        progress.diagnosis,
        progress.decision,
        tuple(after_chain(progress, Here(case.git.root, case.cwd))),
        progress.state,
        progress.branch,
        progress,
        dismissed=case.memory.dismissals().get(progress.incident.id),
    )


def hand_over(case: Case, progress: Progress) -> Handled:
    """Report on a chain that waits or has ended. Safe to run again after a crash at any point."""
    memory, ended = case.memory, progress.step == "remember"
    progress = _with_files(case, replace(progress, state="done") if ended else progress)
    handled, incident = status(case, progress), progress.incident
    text = markdown(handled.parts(whole=True))
    memory.save_file(incident.id, "report.md", text)
    halted = incident.outcome == "breaker-tripped"
    if halted:
        note_remediations(memory)  # or our own record would pass for the trip's announcement
    if ended and memory.find(incident.id) is None:
        memory.append(incident)
    waits = progress.state == "awaiting-review" and not case.attended
    needs_owner = waits or (ended and incident.outcome != "fixed" and not handled.dismissed)
    if check_breaker(memory).newly_tripped if halted else needs_owner:
        _notify(case, progress, text)
    save_progress(memory, progress)
    return handled


def hand_over_again(case: Case, progress: Progress) -> Handled:
    """A recorded stop, on today's state. Its files may be committed, so they change only if due."""
    before = load_progress(case.memory, progress.incident.id)
    handled = status(case, progress)
    if not (before and handled.report.exists() and _offered(before) == _offered(progress)):
        _with_files(case, progress)
        case.memory.save_file(
            progress.incident.id, "report.md", markdown(handled.parts(whole=True))
        )
    save_progress(case.memory, progress)
    note_origin(case.memory, progress.incident.id)
    return dataclasses.replace(handled, repeated=True)


def _offered(progress: Progress) -> tuple[str, str]:
    return redact(progress.patch or ""), progress.decision.what_changes if progress.decision else ""


def _notify(case: Case, progress: Progress, text: str) -> None:
    incident = progress.incident
    # A title is sent once, and each attempt may await a review of its own.
    which = f" (attempt {len(progress.attempts)})" if progress.state == "awaiting-review" else ""
    title = f"redproof: {status_of(progress)}{which}: {incident.id}"
    for problem in notify(case.memory, case.settings, incident.id, title, text):
        case.watcher.found(Notice(problem))


def _with_files(case: Case, progress: Progress) -> Progress:
    incident_id, attempts = progress.incident.id, progress.attempts
    for number, attempt in enumerate(attempts, 1):
        if attempt.problems:
            case.memory.save_file(incident_id, f"attempt-{number}.patch", attempt.patch)
    diff = _patch_file(case, progress)
    if attempts:
        is_stop = progress.incident.stop_reason is not None
        case.memory.share_only(incident_id, "fix.patch", *["report.md"] * is_stop)
    return noted(
        progress,
        attempts=len(attempts),
        approaches=tuple(map(_approach, attempts)),
        diff=diff,
        report=case.relative(case.memory.file_path(incident_id, "report.md")),
    )


def _patch_file(case: Case, progress: Progress) -> str | None:
    """A stop and the work that continues it share one file, if their patch is the same."""
    patch, continued = progress.patch, progress.incident.continues
    if not patch:
        return None
    earlier = case.memory.find(continued) if continued else None
    if earlier and case.memory.read_diff(earlier) == redact(patch):
        return earlier.diff
    return case.relative(case.memory.save_file(progress.incident.id, "fix.patch", patch))


def _approach(attempt: Attempt) -> str:
    failed = f" (failed: {attempt.problems[0]})" if attempt.problems else ""
    return f"{attempt.kind}: {attempt.approach}{failed}"
