"""The gate: a pure function of recorded facts, whose default answer is stop."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from redproof.gate.known import find_match
from redproof.model.gate import Decision, Radius, Similar, StopReason
from redproof.model.incident import Incident
from redproof.model.repair import Waiver

_MINIMISING = re.compile(r"(?<![^\W_])just(?![^\W_])", re.IGNORECASE)
_REASONS_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Facts:
    radius: Radius
    breaker_tripped: bool = False
    remediations: int = 0
    unreadable: tuple[str, ...] = ()  # one phrase for each line of memory that cannot be read
    cause: str | None = None
    cause_key: str | None = None
    proven: bool = False
    rejected: tuple[str, ...] = ()
    incidents: tuple[Incident, ...] = ()
    similar: tuple[Similar, ...] = ()
    reasoning: str = ""
    waiver: Waiver | None = None  # a person's approval


def decide(facts: Facts) -> Decision:
    match, why_novel = None, ""
    if _is_proven(facts):
        match, why_novel = find_match(
            facts.incidents, facts.cause or "", facts.cause_key, facts.rejected
        )
    stops = list(_stops(facts, why_novel))
    known = [f"The cause is known from {match.id or 'a record without an id'}."] if match else []
    low = ["The blast radius is low."] if facts.radius.level == "low" else []
    if facts.waiver and why_novel:
        known = [f"The cause is novel, and {facts.waiver.by} approved its repair."]
    if facts.waiver and not low and _is_accepted(facts):
        low = [f"The blast radius is high, and {facts.waiver.by} accepted it."]
    proceeds = bool(known and low and not stops)
    return Decision(
        decision="halt" if facts.breaker_tripped else "proceed" if proceeds else "stop",
        classification="known" if match else "novel",
        matched=match.id if match else None,
        blast_radius=facts.radius.level,
        what_changes=facts.radius.what_changes,
        what_could_trigger=facts.radius.what_could_trigger,
        callers=facts.radius.callers,
        reason=" ".join([*(sentence for _, sentence in stops), *known, *low]),
        similar=tuple(other for other in facts.similar if not match or other.id != match.id),
        tests=facts.radius.tests,
        stop_reason=stops[0][0] if stops else None,
    )


def failed(problem: str, breaker_tripped: bool) -> Decision:
    """The answer when the facts could not be gathered."""
    halted = "The breaker is tripped. " if breaker_tripped else ""
    return Decision(
        decision="halt" if breaker_tripped else "stop",
        what_changes="Not known: the gate could not finish.",
        what_could_trigger="Not known, so anything.",
        reason=f"{halted}The gate could not finish: {problem}",
        stop_reason="breaker" if breaker_tripped else "error",
    )


def _is_proven(facts: Facts) -> bool:
    return facts.proven and bool((facts.cause or "").strip())


def _is_accepted(facts: Facts) -> bool:
    """Whether the patch reaches nothing beyond a radius that a person was shown."""
    radius = facts.radius
    return not radius.fenced and any(
        set(radius.files) <= set(shown.files)
        and set(radius.callers) <= set(shown.callers)
        and set(radius.reasons) <= set(shown.reasons)
        for shown in (facts.waiver.accepted if facts.waiver else ())
    )


def _stops(facts: Facts, why_novel: str) -> Iterator[tuple[StopReason, str]]:
    """Every reason not to proceed, the gravest first."""
    radius = facts.radius
    if facts.breaker_tripped:
        yield (
            "breaker",
            (
                f"The breaker is tripped ({facts.remediations} remediations in the last 24 hours),"
                " and stays so until a person resets it."
            ),
        )
    if facts.unreadable:
        yield (
            "unreadable-memory",
            (
                f"The incident file could hide a remediation: {_first(facts.unreadable)}."
                " See `redproof memory acknowledge --help`."
            ),
        )
    if radius.fenced:
        yield "fence", f"The fence denies the patch: {_first(radius.fenced)}."
    if not _is_proven(facts):
        yield "unproven", "The cause is not proven, so no record can match it."
    if why_novel and not facts.waiver:
        yield "novel", f"The cause is novel: {why_novel}."
    others = tuple(reason for reason in radius.reasons if reason not in radius.fenced)
    if radius.level == "high" and (others or not radius.fenced) and not _is_accepted(facts):
        yield "high-radius", f"The blast radius is high: {_first(others or radius.callers)}."
    if _MINIMISING.search(facts.reasoning):
        yield (
            "recheck",
            'The reasoning says "just": re-check the blast radius, and say it without that word.',
        )


def _first(phrases: tuple[str, ...]) -> str:
    more = len(phrases) - _REASONS_SHOWN
    return "; ".join(phrases[:_REASONS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
