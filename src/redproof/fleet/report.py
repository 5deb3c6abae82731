"""The fleet, in words and tables."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from redproof.fleet.messages import Outcome
from redproof.fleet.status import Row, Status
from redproof.model.moment import parse_time
from redproof.report.document import Bullets, Heading, Paragraph, Part, Table, Title, Tone
from redproof.text import count, one_line

_SCHEDULES = {
    "paused": "Its schedule is paused in Temporal.",
    "outdated": "Its schedule differs from the file. Run `redproof fleet apply`.",
    "missing": "It has no schedule. Run `redproof fleet apply`.",
    "unlisted": "It has a schedule but is not in the file. Run `redproof fleet apply`.",
}
_NOW = {"idle": "", "rate-limit": "waits for the rate limit", "lease": "waits for another runner"}
_ORDER = ("red", "unknown", "green")


def troubles(row: Row) -> list[str]:
    """What keeps the fleet from doing its work here. A red branch is no such thing."""
    found = [_SCHEDULES[row.schedule]] if row.schedule in _SCHEDULES else []
    if row.stop in ("unverified", "run-limit", "token-limit", "rate-limit", "busy"):
        found.append(f"The last beat stopped with `{row.stop}`.")
    if row.tripped:
        found.append("The breaker is tripped. Run `redproof breaker status` in a clone.")
    return [*found, *row.problems]


def unstaffed(status: Status) -> list[str]:
    return [pool for pool, workers in status.workers.items() if not workers]


def status_parts(status: Status, now: datetime) -> Iterator[Part]:
    rows = sorted(status.repositories, key=lambda r: (_ORDER.index(r.verdict), r.repository))
    verdicts = Counter(row.verdict for row in rows)
    tone: Tone = "bad" if verdicts["red"] else "warning" if verdicts["unknown"] else "good"
    tally = ", ".join(f"{verdicts[name]} {name}" for name in _ORDER if verdicts[name])
    workers = count(len({name for names in status.workers.values() for name in names}), "worker")
    yield Title(f"Fleet {status.fleet}: {tally or 'no repositories'}; {workers}", tone)
    for pool in unstaffed(status):
        yield Paragraph(f"No worker serves `{pool}`. Run `redproof fleet worker --pool {pool}`.")
    if rows:
        header = ("repository", "branch", "is", "level", "failures", "last beat", "now")
        yield Table(header, tuple(_cells(row, now) for row in rows))
    sections = {
        "Failures": [f"{r.repository}: {_failure(each)}" for r in rows for each in r.worst],
        "Problems": [f"{r.repository}: {each}" for r in rows for each in troubles(r)],
    }
    for heading, lines in sections.items():
        if lines:
            yield from (Heading(heading), Bullets(tuple(lines)))


def beat_line(repository: str, outcome: Outcome) -> str:
    """For a worker's log."""
    said = [outcome.stop, *(each for each in (outcome.level, outcome.verdict) if outcome.level)]
    if outcome.failures:
        said.append(f"{count(outcome.failures, 'failure')} ({outcome.new_failures} new)")
    if outcome.limited_seconds:
        said.append(f"goes on in {outcome.limited_seconds:.0f} s")
    return " ".join([outcome.ts, f"{repository}: {', '.join(map(str, said))}.", *outcome.problems])


def _cells(row: Row, now: datetime) -> tuple[str, ...]:
    doing = [_NOW.get(row.now, row.now), "paused" if row.paused else ""]
    if row.cooldown_until:
        doing.append(f"cooldown until {row.cooldown_until[11:16]} UTC")
    if row.awaiting_review:
        doing.append(f"{row.awaiting_review} to review")
    return (
        row.repository,
        row.branch or "",
        row.verdict,
        f"{row.level or ''}{', tripped' if row.tripped else ''}",
        str(row.failures or ""),
        _ago(row.last_beat, now),
        ", ".join(filter(None, doing)),
    )


def _failure(entry: dict[str, str | None]) -> str:
    words = (f"{entry['class']}: {one_line(entry['summary'] or '', 160)}", entry["pull_request"])
    return " ".join(filter(None, words))


def _ago(ts: str | None, now: datetime) -> str:
    if (moment := parse_time(ts or "")) is None:
        return "never"
    minutes = int((now - moment).total_seconds() // 60)
    if minutes < 1:
        return "just now"
    return f"{minutes} min ago" if minutes < 120 else f"{minutes // 60} h ago"
