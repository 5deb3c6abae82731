"""Whether a cause has been seen repaired before."""

from collections import deque
from collections.abc import Iterable, Sequence

from redproof.model.incident import Incident, could_make_known, withdrawn_ids

_FINAL_PUNCTUATION = " .!?;:,…。"
_REPAIRS_KEPT = 100  # of one cause; if all of these are withdrawn, it is novel again


def normalise(cause: str) -> str:
    return " ".join(cause.casefold().split()).rstrip(_FINAL_PUNCTUATION)


def same_cause(incident: Incident, cause: str, key: str | None) -> bool:
    if key and incident.cause_key:
        return key in (incident.cause_key, incident.fix_key)
    return bool(normalise(cause)) and normalise(cause) == normalise(incident.cause)


def bearing_on(incidents: Iterable[Incident], cause: str, key: str | None) -> tuple[Incident, ...]:
    """The few records that the gate needs, out of any number, in their order.

    They are the corrections, the cause's latest repairs, and its first record that is no repair.
    """
    corrections: dict[int, Incident] = {}
    repairs: deque[tuple[int, Incident]] = deque(maxlen=_REPAIRS_KEPT)
    first: dict[int, Incident] = {}
    for place, incident in enumerate(incidents):
        if withdrawn_ids(incident):
            corrections[place] = incident
        elif same_cause(incident, cause, key):
            if could_make_known(incident):
                repairs.append((place, incident))
            elif not first:
                first[place] = incident
    kept = corrections | dict(repairs) | first
    return tuple(kept[place] for place in sorted(kept))


def find_match(
    incidents: Sequence[Incident], cause: str, key: str | None, rejected: Sequence[str]
) -> tuple[Incident | None, str]:
    """The latest record that makes the cause known, or None and why there is none."""
    # A merge can reorder the file, so a correction counts wherever it stands.
    withdrawn = {name for incident in incidents for name in withdrawn_ids(incident)}
    why_not = "no earlier record has this cause"
    for incident in reversed([i for i in incidents if same_cause(i, cause, key)]):
        name = incident.id or "a record without an id"
        if incident.id.strip() in withdrawn:
            why_not = f"{name} has this cause, but a correction withdrew it"
        elif not could_make_known(incident):
            why_not = f"{name} has this cause, but {_shortfall(incident)}"
        elif _is_rejected(incident.cause, rejected) or _is_rejected(cause, rejected):
            why_not = f"{name} has a cause that this diagnosis rejected"
        else:
            return incident, ""
    return None, why_not


def _shortfall(incident: Incident) -> str:
    if not incident.verified:
        return "no fix for it was verified"
    if incident.reviewer_verdict != "PASS":
        return "its fix did not pass review"
    return "it was not proven there"


def _is_rejected(cause: str, rejected: Sequence[str]) -> bool:
    """Each entry reads "claim: what ruled it out", and a claim may hold a colon itself."""
    claim = normalise(cause)
    for entry in rejected:
        cuts = [index for index, character in enumerate(entry) if character == ":"]
        if claim and any(normalise(entry[:cut]) == claim for cut in (*cuts, len(entry))):
            return True
    return False
