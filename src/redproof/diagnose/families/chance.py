"""It fails by chance."""

from redproof.diagnose.families.base import Candidate, Lead, Ruling
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import describe
from redproof.model.diagnosis import Hypothesis

STEADY_RUNS = 6

HYPOTHESIS = Hypothesis(
    "chance",
    claim="It fails by chance",
    prediction="the same state is sometimes green, and more runs bring more failures",
)


def lead(inquiry: Inquiry) -> Lead:
    return Lead(HYPOTHESIS, 0.05)


def dismiss(inquiry: Inquiry) -> Ruling:
    if inquiry.rate:
        return Ruling("rejected", "it never fails once the proven cause is removed")
    seen = inquiry.verdicts(inquiry.red)
    return Ruling("rejected", f"the same state was red in {seen.count('red')} of {len(seen)} runs")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    if inquiry.rate:
        return Ruling("inconclusive", f"the same state is {describe(inquiry.rate)}")
    while len(inquiry.verdicts(inquiry.red)) < STEADY_RUNS:
        inquiry.rerun(inquiry.red, "is it red every time?")
    return dismiss(inquiry)
