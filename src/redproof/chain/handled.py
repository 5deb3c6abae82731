"""Where a chain stands: its record, its report and the commands to run next."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from redproof.chain.breaker import check_breaker, note_remediations
from redproof.chain.case import Case, noted
from redproof.chain.next_steps import after_chain
from redproof.memory.progress import Progress, State, save_progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.model.repair import Attempt
from redproof.notify import notify
from redproof.report.document import Part
from redproof.report.incident import NextStep, incident_parts, status_of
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
        tuple(after_chain(progress, case.git.root, case.cwd)),
        progress.state,
        progress.branch,
        progress,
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
    needs_owner = progress.state == "awaiting-review" or (ended and incident.outcome != "fixed")
    if check_breaker(memory).newly_tripped if halted else needs_owner:
        _notify(case, progress, text)
    save_progress(memory, progress)
    return handled


def _notify(case: Case, progress: Progress, text: str) -> None:
    incident = progress.incident
    # A title is sent once, and each attempt may await a review of its own.
    which = f" (attempt {len(progress.attempts)})" if progress.state == "awaiting-review" else ""
    title = f"redproof: {status_of(progress)}{which}: {incident.id}"
    for problem in notify(case.memory, case.settings, incident.id, title, text):
        case.watcher.found(problem)


def _with_files(case: Case, progress: Progress) -> Progress:
    incident_id, attempts = progress.incident.id, progress.attempts
    for number, attempt in enumerate(attempts, 1):
        if attempt.problems:
            case.memory.save_file(incident_id, f"attempt-{number}.patch", attempt.patch)
    patch = progress.patch
    diff = case.memory.save_file(incident_id, "fix.patch", patch) if patch else None
    return noted(
        progress,
        attempts=len(attempts),
        approaches=tuple(map(_approach, attempts)),
        diff=case.relative(diff) if diff else None,
        report=case.relative(case.memory.file_path(incident_id, "report.md")),
    )


def _approach(attempt: Attempt) -> str:
    failed = f" (failed: {attempt.problems[0]})" if attempt.problems else ""
    return f"{attempt.kind}: {attempt.approach}{failed}"
