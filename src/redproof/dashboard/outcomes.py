"""The groups that the page sorts incidents into, and the words for each."""

from redproof.dashboard.history import Item
from redproof.gate.breaker import outcome_of
from redproof.model.incident import CHAIN, is_persons_fix

GROUPS = {
    "fixed": "Fixed",
    "stopped-at-gate": "Stopped",
    "gave-up": "Gave up",
    "breaker-tripped": "Halted",
    "in-progress": "In progress",
    "other": "Other",
    "unreadable": "Unreadable",
}
_RECORDED = ("fixed", "stopped-at-gate", "gave-up", "breaker-tripped")
_STATES = {"running": "Running", "awaiting-review": "Awaits review", "cooldown": "Cooling down"}


def group_of(item: Item) -> str:
    if item.problem:
        return "unreadable"
    if item.state != "done":
        return "in-progress"
    written = item.incident.outcome
    outcome = written if written in _RECORDED else outcome_of(item.incident)
    return outcome if outcome in _RECORDED else "other"


def label_of(item: Item) -> str:
    group, incident = group_of(item), item.incident
    if group == "in-progress":
        return "Interrupted" if item.died else _STATES[item.state]
    if group == "other":
        return incident.outcome.strip() or "No outcome"
    if group == "fixed" and not incident.verified:
        return "Fixed, unverified"
    return GROUPS[group]


def tags_of(item: Item) -> list[str]:
    incident = item.incident
    tags = {
        "withdrawn": item.withdrawn,
        "unproven": incident.cause_proven is False and (incident.cause or incident.loop_built),
        incident.family or "": incident.cause_proven,
        "by redproof": incident.fixed_by == CHAIN,
        "by a person": is_persons_fix(incident),
        "kept by hand": not incident.version,
    }
    return [tag for tag, applies in tags.items() if tag and applies]


def headline_of(item: Item) -> str:
    if item.problem:
        return f"Line {item.line} of the incident file {item.problem}."
    incident = item.incident
    others = (value for value in incident.extra.values() if isinstance(value, str))
    cause = "" if incident.cause_proven is False else incident.cause  # a guess is no headline
    said = cause or incident.symptom or _lead(item) or incident.gated_on or incident.loop
    return said or max(others, key=len, default="") or "No cause or symptom was recorded."


def byline_of(item: Item) -> str:
    said = (item.incident.symptom, _lead(item))
    return next((text for text in said if text and text != headline_of(item)), "")


def _lead(item: Item) -> str:
    incident = item.incident
    return (
        f"Best lead: {incident.cause}" if incident.cause and incident.cause_proven is False else ""
    )
