"""An incident's report: the diagnosis, any repair, the gate's decision, and what to run next."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from redproof.memory.progress import Progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.report.diagnosis import brief_facts, diagnosis_parts, title_of
from redproof.report.document import Bullets, Code, Facts, Heading, Paragraph, Part, Title, Tone
from redproof.report.repair import outcome_facts, repair_parts

# What it is for, and the shell line.
NextStep = tuple[str, str]


def incident_parts(
    incident: Incident,
    diagnosis: Diagnosis | None,
    decision: Decision | None,
    next_steps: Sequence[NextStep],
    *,
    whole: bool,
    progress: Progress | None = None,
) -> Iterator[Part]:
    progress = progress or Progress(incident=incident, state="done")
    yield _title(incident, diagnosis, progress)
    if whole and incident.symptom not in ("", diagnosis and diagnosis.symptom):
        yield Facts((("Reported as", incident.symptom),))
    if diagnosis is None:
        halted = incident.outcome == "breaker-tripped"
        yield Facts((("Not run" if halted else "Loop", f"`{incident.loop}`"),))
    elif whole or not (progress.fix or progress.approval or progress.author):
        yield from diagnosis_parts(_without_twin_patch(diagnosis, progress), whole=whole)
    else:  # the news is the fix, or the reader has seen the diagnosis already
        yield Facts(tuple(brief_facts(diagnosis)))
    yield from repair_parts(progress, whole=whole)
    is_stop = incident.stop_reason is not None
    if not whole:
        yield from [Facts((("Stopped", incident.gated_on),))] * is_stop
        # The other ways on are in the whole report, and in `status`.
        yield from next_parts(list(takewhile(lambda step: step[0][:3] != "Or ", next_steps)))
        return
    if is_stop or decision:
        yield Heading("Decision")
    if is_stop:
        yield Paragraph(incident.gated_on)
    if decision and diagnosis and diagnosis.status == "proven":
        yield from _decision(decision)
    yield Heading("Containment")
    yield Facts((("Stopped", incident.contained), ("Left alone", incident.left_alone)))
    yield from next_parts(next_steps)


def outcome_parts(progress: Progress, next_steps: Sequence[NextStep]) -> Iterator[Part]:
    """For a reader who has just seen the diff and its verification."""
    yield _title(progress.incident, progress.diagnosis, progress)
    if progress.incident.stop_reason:
        yield Paragraph(progress.incident.gated_on)
    if facts := tuple(outcome_facts(progress, whole=False)):
        yield Facts(facts)
    yield from next_parts(next_steps)


def next_parts(steps: Sequence[NextStep]) -> Iterator[Part]:
    if steps:
        yield Heading("Next")
    for purpose, command in steps:
        yield Paragraph(purpose)
        yield Code(command, "sh")


def status_of(progress: Progress) -> str:
    """A few words on where a chain stands."""
    incident = progress.incident
    if progress.state == "awaiting-review":
        return "A fix awaits review"
    if progress.state == "cooldown":
        return "Repaired on a side branch, and cooling down"
    if incident.outcome == "fixed":
        return "Fix verified and learnt" if progress.author else "Repaired on a side branch"
    if progress.author and incident.outcome != "breaker-tripped":
        return "Fix not learnt"
    words = {"breaker-tripped": "Halted by the breaker", "gave-up": "Gave up"}
    return words.get(incident.outcome, "Stopped for a person")


def _title(incident: Incident, diagnosis: Diagnosis | None, progress: Progress) -> Title:
    stopped = progress.state == "done" and incident.outcome == "stopped-at-gate"
    if stopped and not (progress.attempts or progress.author):
        found = title_of(diagnosis) if diagnosis else Title("No diagnosis", "warning")
        return Title(f"{found.text}, stopped for a person: {incident.id}", found.tone)
    tone: Tone = (
        "good" if incident.outcome == "fixed" or progress.state == "cooldown" else "warning"
    )
    halted = incident.outcome == "breaker-tripped"
    return Title(f"{status_of(progress)}: {incident.id}", "bad" if halted else tone)


def _without_twin_patch(diagnosis: Diagnosis, progress: Progress) -> Diagnosis:
    same = progress.fix and progress.fix.patch == diagnosis.patch
    return replace(diagnosis, patch=None) if same else diagnosis


def _decision(decision: Decision) -> Iterator[Part]:
    seen = f"Yes, in {decision.matched}" if decision.matched else "No verified fix of this cause"
    rows = [
        ("Seen before", seen),
        ("Blast radius", decision.blast_radius),
        ("What else changes", decision.what_changes),
        ("What that could trigger", decision.what_could_trigger),
    ]
    if decision.callers:
        rows.append(("Callers", ", ".join(decision.callers)))
    yield Facts(tuple(rows))
    if decision.similar:
        yield Heading("Similar incidents")
        by_cause: dict[str, list[str]] = {}
        for similar in decision.similar:
            by_cause.setdefault(similar.cause, []).append(similar.id)
        yield Bullets(tuple(f"{', '.join(ids)}: {cause}" for cause, ids in by_cause.items()))
