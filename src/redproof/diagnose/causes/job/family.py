"""A change to the job's own steps broke it. No commit shows that, since the loop is fixed."""

from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.environment.describe import subject, surface
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.diagnose.sources import Sources
from redproof.model.diagnosis import Hypothesis
from redproof.model.replay import Edit

HYPOTHESIS = Hypothesis(
    "code",
    claim="A change to the job's steps broke it",
    prediction="the same code is green with the steps of the last run that passed",
)
_AS_BEFORE = "with the job's steps as they last passed"


def lead(inquiry: Inquiry) -> Lead | None:
    # Before the code: with today's steps, history is red back to some innocent commit.
    return Lead(HYPOTHESIS, 0.7) if _edit(inquiry) else None


def dismiss(inquiry: Inquiry) -> Ruling:
    return Ruling("untested", f"no run was made {_AS_BEFORE}")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    edit, whole = _edit(inquiry), inquiry.experiments.workspace.red
    assert edit
    off = replace(whole, command=edit.command)
    verdict = inquiry.probe(off, _AS_BEFORE)
    if verdict == "red":
        return ruled_out(None, f"it also fails {_AS_BEFORE}", (off, verdict))
    if verdict != "green":
        return Ruling("inconclusive", f"{_AS_BEFORE}, it fails another way or leaves the check out")
    added = [edit.evidence.quote] if edit.evidence else []
    return Candidate(
        off=off,
        off_label=_AS_BEFORE,
        on=whole,
        on_label="with its steps as they are",
        cause=f"{subject(inquiry)} fails because of a change to the job in {edit.path}: "
        f"the same code passes {_AS_BEFORE}.",
        key=cause_key("job", edit.path, added, surface(inquiry, Sources(inquiry))),
        evidence=(edit.evidence,) if edit.evidence else (),
        commit=edit.commit,
        suggestion=f"Take that change to {edit.path} back, or make the code pass with it.",
        notes=(f"the job used to run: {edit.command}",),
    )


def _edit(inquiry: Inquiry) -> Edit | None:
    request = inquiry.experiments.request
    edit = request.replay.edit if request.replay else None
    return edit if edit and edit.command != request.command else None
