"""The experiments of a search in their order, kept so that it can be drawn later."""

from collections import Counter
from itertools import groupby

from redproof.diagnose.inquiry import Inquiry
from redproof.model.diagnosis import SearchStep, Verdict


def trail(inquiry: Inquiry, since: int, until: int | None) -> tuple[SearchStep, ...]:
    """Runs in a row of one world, for one purpose, are one step."""
    steps = []
    log = inquiry.experiments.log[since:until]
    for (what, _), runs in groupby(log, key=lambda run: run[:2]):
        seen = Counter(inquiry.verdict(trial) for _, _, trial in runs)
        clean: Verdict = "other" if seen["other"] > seen["green"] else "green"
        steps.append(SearchStep(what, "red" if seen["red"] else clean, seen.total(), seen["red"]))
    return tuple(steps)
