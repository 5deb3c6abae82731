"""Run the loop on another day, and find the first day on which it is red."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from redproof.diagnose.causes.environment import hooks
from redproof.diagnose.causes.environment.variables import Setting
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import boundary
from redproof.diagnose.sources import SourceLine, Sources
from redproof.loop.world import World

# Tried when the day of the commit is red too. None is a whole week, and no two share a weekday.
DAYS_BACK = (3, 40, 400, 3999)
READS_CLOCK = re.compile(r"(?i)\b(now|utcnow|today|localtime|currentTimeMillis)\b|\bdate\b")
_DATE = re.compile(r"\b(20\d\d)[-/, ]+(\d\d?)[-/, ]+(\d\d?)(?!\d)")


@dataclass(frozen=True)
class Clock:
    inquiry: Inquiry
    sources: Sources
    today: date
    library: Path | None  # libfaketime, for the languages that our own stand-ins do not reach

    @classmethod
    def of(cls, inquiry: Inquiry, sources: Sources) -> "Clock | None":
        """None if this loop's clock cannot be set."""
        if hooks.reaches(sources):
            return cls(inquiry, sources, date.today(), None)
        library = hooks.find_libfaketime()
        return cls(inquiry, sources, date.today(), library) if library else None

    def on(self, world: World, day: date) -> World:
        if self.library:
            return hooks.with_libfaketime(world, day, self.library)
        return hooks.hooked(world, Setting(hooks.DATE, day.isoformat()))

    def readers(self, world: World) -> list[SourceLine]:
        """The lines that read the clock when this world ran."""
        if self.library:
            return self.sources.matching(READS_CLOCK)
        past = self.inquiry.experiments.past(world)
        return hooks.sightings(self.sources, past[-1], "date") if past else []

    def likely_green_days(self) -> list[date]:
        """First the day of the commit that passed, or that presumably did when it was made."""
        experiments = self.inquiry.experiments
        commit = self.inquiry.last_green or experiments.request.good or experiments.workspace.head
        stamp = experiments.workspace.git.text(
            "show", "-s", "--no-show-signature", "--format=%ct", commit
        )
        days = [self.today - timedelta(back) for back in DAYS_BACK]
        with suppress(ValueError, OverflowError, OSError):
            days.insert(0, date.fromtimestamp(int(stamp)))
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

    def lines_naming(self, first_bad: date) -> list[SourceLine]:
        near = {first_bad, first_bad - timedelta(1)}
        return [line for line in self.sources.matching(_DATE) if near & _days_in(line)]

    def _named_days(self) -> set[date]:
        return {day for line in self.sources.matching(_DATE) for day in _days_in(line)}


def _days_in(line: SourceLine) -> set[date]:
    found = set()
    for year, month, day in _DATE.findall(line.text):
        with suppress(ValueError):
            found.add(date(int(year), int(month), int(day)))
    return found
