"""Fill in an incident's record from what each step found."""

import re
from typing import get_args

from msgspec.structs import replace

from redproof.diagnose.rates import describe, rate_of
from redproof.model.diagnosis import Diagnosis, Evidence, Family
from redproof.model.gate import Decision
from redproof.model.incident import Incident, measured_rate, new_incident
from redproof.model.moment import utc_now
from redproof.model.repair import RedState

# Containment is the smallest reversible action, and for a command run on request that is none.
CONTAINED = "Nothing, so there is nothing to undo: every run was in a throwaway checkout."
LEFT_ALONE = (
    "The working tree, index, branches, installed packages, CI runs and schedules: a failing "
    "command does no further harm while it waits, and reverting is a person's decision."
)


def opened(loop: str, symptom: str = "", continues: str | None = None) -> Incident:
    return new_incident(
        utc_now(),
        symptom=symptom,
        loop=loop,
        contained=CONTAINED,
        left_alone=LEFT_ALONE,
        continues=continues,
    )


def with_containment(incident: Incident, contained: str) -> Incident:
    left = "The branch itself, and the runs of later commits: one of those may hold a fix."
    return replace(incident, contained=contained, left_alone=left) if contained else incident


def with_red_state(incident: Incident, red: RedState) -> Incident:
    # Another clone could not rebuild uncommitted changes from the commit's id.
    return replace(incident, red_commit=None if red.dirty else red.commit, folder=red.folder)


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
        test=next(iter(diagnosis.tests), None),
        rate=describe(diagnosis.rate) if diagnosis.rate else None,
        commit=diagnosis.commit,
        commit_subject=diagnosis.commit_subject,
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
    outcome = {"breaker": "breaker-tripped", "attempts": "gave-up"}.get(reason, "stopped-at-gate")
    return replace(incident, outcome=outcome, stop_reason=reason, gated_on=gated_on)


def diagnosis_of(incident: Incident, patch: str | None) -> Diagnosis:
    """What a record says of its diagnosis, for a clone in which its chain did not run."""
    return Diagnosis(
        status="unproven" if incident.cause_proven is False or not incident.cause else "proven",
        loop_built=bool(incident.loop) and (incident.loop_built or not incident.version),
        loop=incident.loop,
        command=incident.loop,
        symptom=incident.symptom,
        rate=rate_of(*measured) if (measured := measured_rate(incident)) else None,
        family=next((family for family in get_args(Family) if family == incident.family), None),
        cause=incident.cause or None,
        cause_key=incident.cause_key,
        commit=incident.commit,
        commit_subject=incident.commit_subject,
        evidence=tuple(
            Evidence(path, int(line), int(line), "")
            for path, line in re.findall(r"([^,\s][^,]*):(\d{1,9})", incident.evidence[:10_000])
        ),
        patch=patch,
        rejected=incident.rejected,
    )
