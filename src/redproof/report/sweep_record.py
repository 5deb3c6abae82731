"""The record of a sweeper's beats, for the person who decides whether to promote it."""

from collections import Counter
from collections.abc import Iterator

from redproof.model.sweep import SweeperStatus
from redproof.report.document import Facts, Paragraph, Part, Table, Title
from redproof.text import count

MAX_SHOWN = 10


def record_parts(status: SweeperStatus) -> Iterator[Part]:
    beats = status.beats
    if not beats:
        yield Title("The sweeper has no beat on record", "warning")
        yield Paragraph("Run `redproof sweep` at L1 for a while, and read its reports first.")
        return
    yield Title(f"The sweeper's record: its last {count(len(beats), 'beat')}")
    outcomes = Counter(beat.outcome or "unknown" for beat in beats).most_common()
    yield Facts(
        (
            ("Since", beats[0].ts or beats[0].run_id),
            ("Outcomes", ", ".join(f"{number} {name}" for name, number in outcomes)),
            ("Handed to a person", count(sum(beat.escalations for beat in beats), "failure")),
            ("Unverified entries in", count(sum(bool(beat.unverified) for beat in beats), "beat")),
            ("Tokens", f"{sum(beat.tokens_estimate for beat in beats):,}"),
        )
    )
    rows = tuple(
        (b.ts or b.run_id, b.level, b.outcome, str(b.items_found), str(b.actions_taken))
        for b in beats[-MAX_SHOWN:]
    )
    yield Table(("when", "level", "outcome", "entries", "actions"), rows)
