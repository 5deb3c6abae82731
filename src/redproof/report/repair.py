"""What a repair tried, who reviewed it, and how it was verified."""

from collections.abc import Iterator

from redproof.memory.progress import Progress
from redproof.model.moment import timestamp
from redproof.redact import redact
from redproof.report.diagnosis import MAX_PATCH_LINES
from redproof.report.document import Bullets, Code, Facts, Heading, Paragraph, Part, Table

_FAILED: dict[str | None, str] = {
    "radius": "was stopped at the gate",
    "review": "failed review",
    "verify": "failed verification",
}


def repair_parts(progress: Progress, *, whole: bool) -> Iterator[Part]:
    yield from _attempts(progress, whole)
    if fix := progress.fix:
        yield Heading(fix.approach)
        # A person who is asked for a verdict must see every line.
        yield Code(_diff(fix.patch, whole or progress.state == "awaiting-review"), "diff")
        if redact(fix.patch) != fix.patch:
            yield Paragraph(
                "A secret is masked here and in fix.patch, so that file will not apply."
            )
    if progress.verification:
        yield Heading("Verification")
        columns = ("run", "result", "output")[: 3 if whole else 2]
        rows = ((check.what, check.result, check.output) for check in progress.verification.checks)
        yield Table(columns, tuple(row[: len(columns)] for row in rows))
    if facts := tuple(outcome_facts(progress)):
        yield Heading("Outcome")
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


def _diff(patch: str, whole: bool) -> str:
    lines = patch.rstrip("\n").split("\n")
    if whole:
        return "\n".join(lines)
    lines = [line for line in lines if not line.startswith(("diff --git ", "index "))]
    more = len(lines) - MAX_PATCH_LINES
    return "\n".join(lines[:MAX_PATCH_LINES] + [f"… and {more} more lines"] * (more > 0))


def outcome_facts(progress: Progress) -> Iterator[tuple[str, str]]:
    incident = progress.incident
    if not progress.fix:
        return
    if progress.decision and not progress.author and incident.stop_reason is None:
        yield "Gate", progress.decision.reason
    by = f" by {incident.reviewer_model}" if incident.reviewer_model else ""
    weaker = " A weaker control: its author reviewed it." if incident.weaker_control else ""
    found = "".join(f" {finding}" for finding in incident.reviewer_findings)
    if incident.reviewer_model:
        yield "Review", f"{incident.reviewer_verdict}{by}.{weaker}{found}"
    elif progress.state == "awaiting-review":
        yield "Review", "None yet: no reviewer is set under [review], so it is a person's."
    if incident.isolation:
        yield "Isolation", incident.isolation
    if progress.branch:
        yield "Branch", f"`{progress.branch}`, not merged by redproof"
    if progress.state == "cooldown" and progress.deadline:
        yield (
            "Cooldown",
            f"Until {timestamp(progress.deadline)}, then a last run. A new failure voids it.",
        )
    if incident.immunisation:
        yield "Guard", incident.immunisation
    if incident.outcome == "fixed" and progress.author:
        known = "The cause is now known. Without a state branch, commit .harness/ to share it."
        unknown = "The cause was never proven, so this does not make it known."
        yield "Memory", known if incident.cause_proven else unknown
