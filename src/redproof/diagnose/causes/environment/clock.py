"""Run the loop on another day or at another hour, and find when it is red."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from redproof.diagnose.causes.environment import hooks
from redproof.diagnose.causes.environment.describe import (
    Dependence,
    error_of,
    on_date,
    on_some_days,
)
from redproof.diagnose.causes.environment.variables import Setting
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import boundary
from redproof.diagnose.sources import SourceLine, Sources
from redproof.ecosystems import go
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict

# Tried when the day of the commit is red too. None is a whole week, and no two share a weekday.
DAYS_BACK = (3, 40, 400, 3999)
HOURS_ON = (12, 6, 18)
# A failure that is still there on these days to come is taken to have come to stay.
DAYS_ON = (3, 47)
READS_CLOCK = re.compile(r"(?i)\b(now|utcnow|today|localtime|currentTimeMillis)\b|\bdate\b")
EXPIRED = re.compile(r"(?i)expir(ed|y|ation)|not yet valid")
# These ask for the time in C, where our stand-ins do not reach.
_READS_IN_C = re.compile(
    r"(?i)\b(ssl|tls|openssl|x509|current_(date|timestamp))\b|certificate|'now'"
)
_DATE = re.compile(r"\b(20\d\d)[-/, ]+(\d\d?)[-/, ]+(\d\d?)(?!\d)")


@dataclass(frozen=True)
class Clock:
    inquiry: Inquiry
    sources: Sources
    today: date
    library: Path | None  # libfaketime, for the code that our own stand-ins do not reach
    is_go: bool = False

    @classmethod
    def of(cls, inquiry: Inquiry, sources: Sources) -> "Clock | None":
        """None if this loop's clock cannot be set."""
        today, library = date.today(), hooks.find_libfaketime()
        if hooks.reaches(sources):
            return cls(inquiry, sources, today, library if reads_in_c(inquiry, sources) else None)
        if sources.is_written_in(*go.ECOSYSTEM.suffixes):
            return cls(inquiry, sources, today, None, is_go=True)
        return cls(inquiry, sources, today, library) if library else None

    def on(self, world: World, day: date, hours: int = 0) -> World:
        """The world on that day, `hours` later than it is now."""
        shift = 24 * (day - self.today).days + hours
        if self.is_go:
            return hooks.with_go_clock(world, shift)
        if self.library:
            return hooks.with_libfaketime(world, shift, self.library)
        return hooks.hooked(world, Setting(hooks.DATE, f"{day} {hours}"))

    def readers(self, world: World) -> list[SourceLine]:
        """The lines that read the clock when this world ran."""
        if self.library or self.is_go:
            return self.sources.matching(READS_CLOCK) or self.sources.matching(_READS_IN_C)
        past = self.inquiry.experiments.past(world)
        return hooks.sightings(self.sources, past[-1], "date") if past else []

    def was_seen(self, world: World) -> bool:
        """Whether the run saw the time that was set. Only then is that time cleared."""
        if self.is_go:
            return any(map(hooks.go_clock_was_set, self.inquiry.experiments.past(world)))
        return bool(self.readers(world))

    def likely_green_days(self) -> list[date]:
        """First the day of the commit that passed, or that presumably did when it was made."""
        experiments = self.inquiry.experiments
        commit = self.inquiry.last_green or experiments.request.good or experiments.workspace.head
        stamp = experiments.workspace.git.text(
            "show", "-s", "--no-show-signature", "--format=%ct", commit
        )
        days = [self.today - timedelta(back) for back in DAYS_BACK]
        with suppress(ValueError, OverflowError, OSError):
            days.insert(0, self.inquiry.green_day or date.fromtimestamp(int(stamp)))
        return [day for day in dict.fromkeys(days) if day < self.today]

    def turning_point(self, world: World, green: date) -> tuple[date, date] | None:
        """A green day and the red one after it. None if setting the clock at all is the cure."""
        days = [green + timedelta(step) for step in range((self.today - green).days + 1)]
        named = {day + timedelta(step) for day in self._named_days() for step in (0, 1)}
        weights = [1 / len(days) + (2 / len(named) if day in named else 0) for day in days[1:]]

        def is_red(at: int) -> bool | None:
            verdict = self.inquiry.probe(self.on(world, days[at]), f"on {days[at]}", traced=True)
            return {"red": True, "green": False, "other": None}[verdict]

        low, high = boundary(weights, is_red, self.inquiry.experiments.jobs)
        return (days[low], days[high]) if is_red(high) else None

    def blame_day(self, world: World, green: date) -> tuple[World, Dependence] | None:
        """The green world and what decides it. None if setting the clock at all is the cure."""

        def verdict(day: date) -> Verdict:
            return self.inquiry.probe(self.on(world, day), f"on {day}", traced=True)

        to_come = [self.today + timedelta(days) for days in DAYS_ON]
        if EXPIRED.search(error_of(self.inquiry)) or "green" not in map(verdict, to_come):
            if (turn := self.turning_point(world, green)) is None:
                return None
            off = self.on(world, turn[0])
            return off, on_date(*turn, self.readers(off)[:2] + self.lines_naming(turn[1]))
        if verdict(self.today) != "red":
            return None
        off, alike = self.on(world, green), _days_like(self.today)
        again = next(((day, how) for day, how in alike if verdict(day) == "red"), None)
        return off, on_some_days(self.today, again, green, self.readers(off))

    def other_hours(self) -> list[int]:
        """Shifts that stay within the day."""
        hour = datetime.now(UTC).hour
        return [(hour + later) % 24 - hour for later in HOURS_ON]

    def lines_naming(self, first_bad: date) -> list[SourceLine]:
        near = {first_bad, first_bad - timedelta(1)}
        return [line for line in self.sources.matching(_DATE) if near & _days_in(line)]

    def _named_days(self) -> set[date]:
        return {day for line in self.sources.matching(_DATE) for day in _days_in(line)}


def reads_in_c(inquiry: Inquiry, sources: Sources) -> bool:
    return bool(_READS_IN_C.search(error_of(inquiry)) or sources.matching(_READS_IN_C))


def _days_like(today: date) -> list[tuple[date, str]]:
    earlier = (today - timedelta(back) for back in range(1, 366))
    of_month = next(
        day for day in earlier if day.day == today.day and day.weekday() != today.weekday()
    )
    return [
        (today - timedelta(weeks=7), f"both {today:%A}s"),
        (of_month, f"both day {today.day} of their month"),
    ]


def _days_in(line: SourceLine) -> set[date]:
    found = set()
    for year, month, day in _DATE.findall(line.text):
        with suppress(ValueError):
            found.add(date(int(year), int(month), int(day)))
    return found
