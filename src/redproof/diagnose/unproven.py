"""The answer when nothing is proven: the lead to follow first, or how far the search got."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import describe
from redproof.git.command import Git
from redproof.model.diagnosis import Diagnosis, Family, StopReason, Verdict
from redproof.model.request import Request
from redproof.text import count, one_line

_TRY_YOUR_OWN = "Give `redproof probe` a patch or a variable that turns it green."
MORE_TIME = "A larger --budget, a --good commit or a narrower command gets further."


@dataclass(frozen=True)
class Standing:
    lead: Lead
    ruling: Ruling


def with_best_lead(diagnosis: Diagnosis, inquiry: Inquiry, every: Sequence[Standing]) -> Diagnosis:
    """`every` is in the order of promise."""
    family, cause, advice = _best_lead(inquiry, every)
    return replace(
        diagnosis,
        family=family,
        cause=cause,
        stop_reason="unproven",
        would_prove=advice or _TRY_YOUR_OWN,
    )


def unfinished(
    diagnosis: Diagnosis,
    inquiry: Inquiry,
    every: Sequence[Standing],
    suspect: tuple[Family, Candidate] | None,
) -> Diagnosis:
    """The budget has run out, perhaps in the proof of a suspect."""
    workspace = inquiry.experiments.workspace
    signed = [each.lead for each in every if _sign(inquiry, each)]
    tried = dict(inquiry.commits)
    if not workspace.dirty:
        tried[workspace.head] = "red"
    family: Family | None = None
    if suspect:
        family, cause = suspect[0], f"Not yet proven: {suspect[1].cause}"
    elif "green" in tried.values():
        family, cause = "code", range_left(workspace.git, tried, workspace.head)
    elif answers := [each.ruling.answer for each in every if each.ruling.answer]:
        cause = answers[0]
    elif signed:
        family, cause = signed[0].hypothesis.family, _perhaps(signed[0], signed[0].sign)
    elif inquiry.rate and inquiry.rate.red < inquiry.rate.runs:
        family, cause = "chance", f"With nothing changed it is {describe(inquiry.rate)}."
    elif "red" in inquiry.commits.values():
        cause = range_left(workspace.git, tried, workspace.head)
    else:
        cause = "The budget ran out before anything pointed to a cause."
    return replace(
        diagnosis, family=family, cause=cause, stop_reason="budget", would_prove=MORE_TIME
    )


def range_left(git: Git, tried: Mapping[str, Verdict], head: str) -> str:
    """Where the break can still be, given the commits that were tried."""
    newest_first = [c for c in git.text("rev-list", "--topo-order", head).split() if c in tried]
    green = next((commit for commit in newest_first if tried[commit] == "green"), None)
    later = newest_first[: newest_first.index(green)] if green else newest_first
    red = next((commit for commit in reversed(later) if tried[commit] == "red"), None)
    if green is None:
        return f"It is red back to {(red or head)[:10]}; older commits are left to try."
    commits = git.text("log", "--no-show-signature", "--format=%s", f"{green}..{red or head}")
    subjects = commits.splitlines() if commits else []
    if red is None:
        since = f"{count(len(subjects), 'commit')} and " if subjects else ""
        return f"It is green at {green[:10]}; {since}your uncommitted changes are left."
    if len(subjects) == 1:
        return (
            f"It is green at {green[:10]} and red at the next commit, {red[:10]} "
            f"({one_line(subjects[0], 80)}); which of its lines is left to find."
        )
    left = count(len(subjects), "commit")
    return f"It is green at {green[:10]} and red at {red[:10]}: {left} are left."


def _best_lead(
    inquiry: Inquiry, every: Sequence[Standing]
) -> tuple[Family | None, str | None, str | None]:
    standing = sorted(
        (each for each in every if each.ruling.result != "rejected"),
        key=lambda each: (
            not each.ruling.is_final,
            not _sign(inquiry, each),
            each.ruling.result != "inconclusive",
            bool(inquiry.last_green) and each.lead.hypothesis.family != "code",
        ),
    )
    rate = inquiry.rate
    if rate and rate.red < rate.runs:
        chance = [each.ruling for each in standing if each.lead.hypothesis.family == "chance"]
        cause = f"It is flaky: with nothing changed it is {describe(rate)}."
        return "chance", cause, chance[0].would_prove if chance else None
    if not standing:
        return None, None, None
    lead, ruling = standing[0].lead, standing[0].ruling
    if ruling.answer:
        family = lead.hypothesis.family if ruling.is_final else None
        return family, ruling.answer, ruling.would_prove
    if why := ruling.reason if ruling.result == "inconclusive" else _sign(inquiry, standing[0]):
        return lead.hypothesis.family, _perhaps(lead, why), ruling.would_prove
    cause = f"Nothing points to a cause. Not ruled out: {lead.hypothesis.claim.lower()}."
    return None, cause, ruling.would_prove


def _sign(inquiry: Inquiry, each: Standing) -> str | None:
    """Runs outweigh what the error seems to say: a passing commit, or a failed trial."""
    was_tried = each.ruling.result != "inconclusive" and each.ruling.refuted
    return None if inquiry.last_green or was_tried else each.lead.sign


def _perhaps(lead: Lead, why: str | None) -> str:
    return f"{lead.hypothesis.claim}, perhaps: {why}."


def no_loop(request: Request, reason: StopReason, tried: str, advice: str) -> Diagnosis:
    return Diagnosis(
        status="unproven",
        loop_built=False,
        loop=request.command,
        command=request.command,
        symptom=request.expect or "",
        stop_reason=reason,
        narrowed=(tried,),
        would_prove=advice,
    )
