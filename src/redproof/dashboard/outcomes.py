"""The groups that the page sorts incidents into, and the words for each."""

from redproof.chain.history import Item, group_of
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
_STATES = {"running": "Running", "awaiting-review": "Awaits review", "cooldown": "Cooling down"}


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
        "dismissed": item.dismissed,
        "unproven": incident.cause_proven is False and (incident.cause or incident.loop_built),
        incident.family or "": incident.cause_proven,
        "by redproof": incident.fixed_by == CHAIN,
        "by a person": is_persons_fix(incident),
        "kept by hand": not incident.version,
    }
    return [tag for tag, applies in tags.items() if tag and applies]
