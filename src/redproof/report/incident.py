"""The stop report: the diagnosis, the gate's decision, and the command to run next."""

from collections.abc import Iterator, Sequence

from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.report.diagnosis import diagnosis_parts, title_of
from redproof.report.document import Bullets, Code, Facts, Heading, Paragraph, Part, Title

# What it is for, and the shell line.
NextStep = tuple[str, str]


def incident_parts(
    incident: Incident,
    diagnosis: Diagnosis | None,
    decision: Decision | None,
    next_steps: Sequence[NextStep],
    *,
    whole: bool,
) -> Iterator[Part]:
    yield _title(incident, diagnosis)
    if diagnosis:
        yield from diagnosis_parts(diagnosis, whole=whole)
    else:
        yield Facts((("Loop", f"`{incident.loop}`"),))
    yield Heading("Decision")
    yield Paragraph(incident.gated_on)
    if decision and diagnosis and diagnosis.status == "proven":
        yield from _decision(decision, whole)
    if whole:
        yield Heading("Containment")
        yield Facts((("Stopped", incident.contained), ("Left alone", incident.left_alone)))
    yield from next_parts(next_steps)


def next_parts(steps: Sequence[NextStep]) -> Iterator[Part]:
    if steps:
        yield Heading("Next")
    for purpose, command in steps:
        yield Paragraph(purpose)
        yield Code(command, "sh")


def _title(incident: Incident, diagnosis: Diagnosis | None) -> Title:
    if incident.outcome == "breaker-tripped":
        return Title(f"Halted by the breaker: {incident.id}", "bad")
    found = title_of(diagnosis) if diagnosis else Title("No diagnosis", "warning")
    return Title(f"{found.text}, stopped for a person: {incident.id}", found.tone)


def _decision(decision: Decision, whole: bool) -> Iterator[Part]:
    seen = f"Yes, in {decision.matched}" if decision.matched else "No verified fix of this cause"
    rows = [
        ("Seen before", seen),
        ("Blast radius", decision.blast_radius),
        ("What else changes", decision.what_changes),
        ("What that could trigger", decision.what_could_trigger),
    ]
    if whole and decision.callers:
        rows.append(("Callers", ", ".join(decision.callers)))
    yield Facts(tuple(rows))
    if decision.similar:
        yield Heading("Similar incidents")
        yield Bullets(tuple(f"{similar.id}: {similar.cause}" for similar in decision.similar))
