"""The same unfixed break is one incident, however often `heal` meets it."""

from datetime import timedelta

from msgspec.structs import replace

from redproof.chain.case import Case, failure_of
from redproof.chain.history import PATIENCE
from redproof.memory.origins import origin_of
from redproof.memory.progress import Progress, load_progress
from redproof.model.incident import Incident, withdrawn_ids
from redproof.model.moment import parse_time, utc_now
from redproof.redact import redact
from redproof.triage.signature import mask

# While these stay as they are, there is nothing new to record.
_FACTS = ("outcome", "stop_reason", "cause_key", "commit", "blast_radius")


def standing_stop(case: Case, chain: Progress) -> Incident | None:
    """The stop that is the last word on this very break."""
    last: Incident | None = None
    withdrawn: set[str] = set()
    for incident in case.memory.incidents():
        withdrawn.update(withdrawn_ids(incident))
        # A merge can reorder the file, and the times that we write sort as text.
        if _is_about(case, incident, chain) and (last is None or incident.ts >= last.ts):
            last = incident
    if last is None or last.outcome == "fixed" or last.id in withdrawn or last.branch:
        return None
    return last if _is_same_occasion(case, last, chain) else None


def folded(case: Case, earlier: Incident, ended: Progress) -> Progress | None:
    """The earlier incident's chain, moved to today's state. None if `ended` has news to record."""
    if ended.attempts or any(getattr(earlier, n) != getattr(ended.incident, n) for n in _FACTS):
        return None
    decision = ended.decision
    if decision:  # the gate has just compared the incident with itself
        others = tuple(each for each in decision.similar if each.id != earlier.id)
        decision = replace(decision, similar=others)
    return replace(ended, incident=earlier, decision=decision, state="done")


def _is_about(case: Case, incident: Incident, chain: Progress) -> bool:
    now, diagnosis = chain.incident, failure_of(chain)[0]
    is_ours = incident.version and incident.report and incident.outcome != "breaker-tripped"
    if not is_ours or incident.folder != now.folder:
        return False
    if incident.cause_proven:
        return now.cause_key is not None and incident.cause_key == now.cause_key
    if incident.loop not in (redact(diagnosis.loop), redact(diagnosis.command)):
        return False
    saved = load_progress(case.memory, incident.id)  # the record may have the reporter's words
    symptom = saved.diagnosis.symptom if saved and saved.diagnosis else incident.symptom
    return mask(symptom) == mask(redact(diagnosis.symptom))


def _is_same_occasion(case: Case, earlier: Incident, chain: Progress) -> bool:
    was, now = earlier.commit, chain.incident.commit
    if was and now:
        # A rebase gives the culprit a new id. One that stands beside the old has made it again.
        red = failure_of(chain)[1].commit
        asked = ("merge-base", "--is-ancestor", "--end-of-options", was, red)
        return was == now or not case.git.succeeds(*asked)
    recheck, when = origin_of(case.memory, earlier.id).recheck, parse_time(earlier.ts)
    age = utc_now() - when if when else timedelta.max
    return age <= PATIENCE and not (recheck and recheck.verdict == "green")
