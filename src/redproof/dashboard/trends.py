"""Incidents over time, and the causes that keep coming back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from redproof.chain.history import Item, cause_of, group_of
from redproof.dashboard.outcomes import GROUPS
from redproof.memory.jsonl import fingerprint
from redproof.model.incident import could_make_known

MIN_BARS, MAX_BARS = 14, 60


@dataclass(frozen=True)
class Unit:
    name: str
    label: str  # for strftime
    floor: Callable[[datetime], datetime]
    longest: timedelta


def _day(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)


_UNITS = (
    Unit("day", "%b %d", _day, timedelta(days=1)),
    Unit("week", "%b %d", lambda at: _day(at) - timedelta(at.weekday()), timedelta(days=7)),
    Unit("month", "%b %Y", lambda at: _day(at).replace(day=1), timedelta(days=31)),
)


@dataclass(frozen=True)
class Bar:
    start: datetime
    last_day: datetime
    counts: Counter[str]


@dataclass(frozen=True)
class Chart:
    unit: Unit
    bars: list[Bar]
    top: int  # of the axis: even, so that its middle is a whole number
    totals: dict[str, int]
    left_out: int  # with no date, or one outside the bars


@dataclass(frozen=True)
class Recurring:
    key: str
    times: int
    latest: Item
    known: bool
    items: list[Item]  # with the work that continued them


def chart_of(items: Sequence[Item], now: datetime) -> Chart:
    dated = [(item.when, group_of(item)) for item in items if item.when]
    oldest = min((when for when, _ in dated), default=now)
    unit = next((u for u in _UNITS if now - oldest < u.longest * (MAX_BARS - 1)), _UNITS[-1])
    starts = [unit.floor(now)]
    while len(starts) < MIN_BARS or (len(starts) < MAX_BARS and starts[-1] > oldest):
        starts.append(unit.floor(starts[-1] - timedelta(days=1)))
    bars = {
        start: Bar(start, unit.floor(start + unit.longest) - timedelta(days=1), Counter())
        for start in reversed(starts)
    }
    for when, group in dated:
        if when >= starts[-1] and (bar := bars.get(unit.floor(when))):
            bar.counts[group] += 1
    totals = sum((bar.counts for bar in bars.values()), Counter[str]())
    return Chart(
        unit,
        list(bars.values()),
        _round_up(max(bar.counts.total() for bar in bars.values())),
        {group: totals[group] for group in GROUPS if totals[group]},
        sum(not item.problem for item in items) - totals.total(),
    )


def _round_up(number: int) -> int:
    step = 2 * 10 ** max(0, len(str(number)) - 2)
    return max(4, -(-number // step) * step)


def recurring_causes(items: Sequence[Item]) -> list[Recurring]:
    """Most frequent first. One culprit commit is one sighting, as is all work on one incident."""
    by_cause: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if cause := cause_of(item):
            by_cause[cause].append(item)
    found = []
    for cause, same in by_cause.items():
        firsts = (item for item in reversed(same) if not item.incident.continues)
        sightings = [*{item.incident.commit or item.key: item for item in firsts}.values()][::-1]
        if len(sightings) > 1:
            known = any(could_make_known(item.incident) for item in same if item.line)
            found.append(
                Recurring(fingerprint(cause)[:12], len(sightings), sightings[0], known, same)
            )
    return sorted(found, key=lambda each: -each.times)
