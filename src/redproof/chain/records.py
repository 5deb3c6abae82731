"""Fill in an incident's record from what each step found. Pure."""

from msgspec.structs import replace

from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident

# Containment is the smallest reversible action, and for a command run on request that is none.
CONTAINED = "Nothing, so there is nothing to undo: every run was in a throwaway checkout."
LEFT_ALONE = (
    "The working tree, index, branches, installed packages, CI runs and schedules: a failing "
    "command does no further harm while it waits, and reverting is a person's decision."
)


def with_diagnosis(incident: Incident, diagnosis: Diagnosis) -> Incident:
    places = [f"{e.path}:{e.start}" if e.start else e.path for e in diagnosis.evidence]
    return replace(
        incident,
        symptom=incident.symptom or diagnosis.symptom,
        loop=diagnosis.loop,
        loop_built=diagnosis.loop_built,
        cause=diagnosis.cause or "",
        cause_proven=diagnosis.status == "proven",
        cause_key=diagnosis.cause_key,
        family=diagnosis.family,
        commit=diagnosis.commit,
        evidence=", ".join(places),
        rejected=diagnosis.rejected,
    )


def with_decision(incident: Incident, decision: Decision) -> Incident:
    return replace(
        incident,
        classification=decision.classification,
        blast_radius=decision.blast_radius,
        blast_reasoning=f"What else changes: {decision.what_changes} "
        f"What that could trigger: {decision.what_could_trigger}",
    )


def stopped(incident: Incident, reason: str, gated_on: str) -> Incident:
    outcome = "breaker-tripped" if reason == "breaker" else "stopped-at-gate"
    return replace(incident, outcome=outcome, stop_reason=reason, gated_on=gated_on)
