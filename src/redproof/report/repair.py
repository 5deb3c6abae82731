"""What a repair tried, who reviewed it, and how it was verified."""

from collections.abc import Iterator

from redproof.memory.progress import Progress
from redproof.model.moment import timestamp
from redproof.redact import redact
from redproof.report.diagnosis import diff_part
from redproof.report.document import Bullets, Facts, Heading, Paragraph, Part, Table

_FAILED: dict[str | None, str] = {
    "radius": "was stopped at the gate",
    "review": "failed review",
    "verify": "failed verification",
}


def repair_parts(progress: Progress, *, whole: bool) -> Iterator[Part]:
    # A person who is asked for a verdict must see every line, and every check.
    in_full = whole or progress.state == "awaiting-review"
    yield from _attempts(progress, whole)
    if fix := progress.fix:
        yield Heading(fix.approach)
        yield diff_part(fix.patch, whole=in_full)
        if redact(fix.patch) != fix.patch:
            yield Paragraph(
                "A secret is masked here and in fix.patch, so that file will not apply."
            )
    facts = tuple(outcome_facts(progress, whole=in_full))
    if progress.verification and in_full:
        yield Heading("Verification")
        columns = ("run", "result", "output")[: 3 if whole else 2]
        rows = ((check.what, check.result, check.output) for check in progress.verification.checks)
        yield Table(columns, tuple(row[: len(columns)] for row in rows))
    elif progress.state == "cooldown" or progress.incident.verified:
        facts = (("Verified", "Red without the fix, green with it; the suite is no worse."), *facts)
    if facts:
        yield from [Heading("Outcome")] * in_full
        yield Facts(facts)


def _attempts(progress: Progress, whole: bool) -> Iterator[Part]:
    items = [
        f"{attempt.approach} (attempt-{number}.patch) {_FAILED.get(attempt.failed_at, 'failed')}: "
        + " ".join(attempt.problems)
        for number, attempt in enumerate(progress.attempts, 1)
        if attempt.problems and not progress.author
    ]
    if whole or not progress.fix:
        items += [f"No attempt by {kind}: {why}" for kind, why in progress.declined.items()]
    if items:
        yield Heading("What did not work")
        yield Bullets(tuple(items))


def outcome_facts(progress: Progress, *, whole: bool) -> Iterator[tuple[str, str]]:
    incident = progress.incident
    if not progress.fix:
        return
    if whole and progress.decision and not progress.author and incident.stop_reason is None:
        yield "Gate", progress.decision.reason
    by = f" by {incident.reviewer_model}" if incident.reviewer_model else ""
    weaker = " A weaker control: its author reviewed it." if incident.weaker_control else ""
    found = "".join(f" {finding}" for finding in incident.reviewer_findings)
    if incident.reviewer_model:
        yield "Review", f"{incident.reviewer_verdict}{by}.{weaker}{found}"
    elif progress.state == "awaiting-review":
        yield "Review", "None yet: no reviewer is set under [review], so it is a person's."
    if whole and incident.isolation:
        yield "Isolation", incident.isolation
    if progress.branch:
        yield "Branch", f"`{progress.branch}`, not merged by redproof"
    if progress.state == "cooldown" and progress.deadline:
        yield (
            "Cooldown",
            f"Until {timestamp(progress.deadline)}, then a last run. A new failure voids it.",
        )
    if whole and incident.immunisation:
        yield "Guard", incident.immunisation
    if incident.outcome == "fixed" and progress.author:
        known = "The cause is now known. Without a state branch, commit .harness/ to share it."
        unknown = "The cause was never proven, so this does not make it known."
        yield "Memory", known if incident.cause_proven else unknown
