"""Name the cheapest guard that was seen to fire on the broken state. Pure: nothing is applied."""

from redproof.model.diagnosis import Diagnosis
from redproof.model.repair import Verification
from redproof.repair.seeds import unpinned_loop

NONE_POSSIBLE = "none-possible"
_SEEN = "seen red on the broken state and green with the fix"


def immunisation(diagnosis: Diagnosis, verification: Verification, *, came_back: bool) -> str:
    if unpinned_loop(diagnosis):
        return f"The check `{diagnosis.loop}`, {_SEEN}. Proposed, not applied: run it in CI."
    if diagnosis.rate and diagnosis.rate.red < diagnosis.rate.runs:
        return NONE_POSSIBLE  # a check that fires only by chance guards nothing
    if diagnosis.tests:
        guard = f"The test `{diagnosis.tests[0]}`, {_SEEN}."
    else:
        guard = f"The check `{diagnosis.loop}`, {_SEEN}."
    if not verification.in_suite:
        return f"{guard} Proposed, not applied: add it to the suite, which did not notice."
    if came_back or not diagnosis.tests:
        return f"{guard} Proposed, not applied: have CI require it before each merge."
    return guard
