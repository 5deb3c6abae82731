"""Put a cause in the environment into words, quoted lines and a key."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import places_in
from redproof.diagnose.causes.environment.suspects import (
    LOCALE,
    USES_LOCALE,
    USES_WIDTH,
    USES_ZONE,
    places_of,
)
from redproof.diagnose.causes.environment.variables import Setting, current
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.diagnose.sources import SourceLine, Sources, quoted
from redproof.loop.world import World

MAX_PLACES = 3


@dataclass(frozen=True)
class Dependence:
    """One thing outside the checkout that decides the loop."""

    name: str  # for the key
    what: str
    red: str  # completes "it fails ..."
    green: str
    advice: str
    lines: Sequence[SourceLine]


def on_variable(inquiry: Inquiry, sources: Sources, green: Setting) -> Dependence:
    name = green.name
    red = current(inquiry.red, name)
    hidden = [each.value for each in (red, green) if each.value and not each.is_public]
    places = places_of(sources, [name])[name]
    lines = [line for line in places if not any(value in line.text for value in hidden)][:1]
    what = "an environment variable"
    advice = f"Run it with {green}, or have the test set or clear `{name}` itself."
    if name == "TZ":
        what, lines = "the time zone", sources.matching(USES_ZONE) or lines
        advice = f"Name the zone wherever a time is converted, or run the tests with {green}."
    elif name == "COLUMNS":
        what, lines = "the terminal's width", lines or sources.matching(USES_WIDTH)
    elif LOCALE.fullmatch(name):
        what, lines = "the locale", sources.matching(USES_LOCALE) or lines
        advice = f"Name the locale or the encoding in the code, or run the tests with {green}."
    other = " to another value" if str(red) == str(green) else ""
    return Dependence(name, what, f"with {red}", f"with {green}{other}", advice, lines)


def on_date(last_good: date, first_bad: date, lines: Sequence[SourceLine]) -> Dependence:
    advice = "Give the test a fixed clock, or renew what has expired."
    return Dependence("date", "today's date", f"from {first_bad}", f"on {last_good}", advice, lines)


def on_some_days(
    today: date, again: tuple[date, str] | None, green: date, lines: Sequence[SourceLine]
) -> Dependence:
    """`again` is another red day, with what the two have in common."""
    red = f"on {today} and {again[0]} ({again[1]})" if again else f"on {today}"
    advice = "Make the code hold on every day, and give the test a fixed clock."
    return Dependence("date", "today's date", red, f"on {green}", advice, lines)


def on_hour(day: date | None, hours: int, lines: Sequence[SourceLine]) -> Dependence:
    """With `day`, another hour only helps on another day."""
    red = f"{'today ' if day else ''}at {datetime.now(UTC):%H:%M} UTC"
    advice = "Give the test a fixed clock."
    return Dependence("hour", "the time of day", red, moment(day, hours), advice, lines)


def moment(day: date | None, hours: int) -> str:
    at = f"at {datetime.now(UTC) + timedelta(hours=hours):%H:%M} UTC"
    return " ".join([*([f"on {day}"] if day else []), *([at] if hours else [])])


def candidate(
    inquiry: Inquiry, sources: Sources, off: World, found: Sequence[Dependence]
) -> Candidate:
    red, green = (" and ".join(getattr(each, side) for each in found) for side in ("red", "green"))
    what = " and ".join(dict.fromkeys(each.what for each in found))
    lines = [line for each in found for line in each.lines[:MAX_PLACES]]
    where = f" (in {lines[0].path})" if lines else ""
    lines = list(dict.fromkeys(lines)) or failing_lines(inquiry, sources)
    return Candidate(
        off=off,
        off_label=green,
        on_label=red,
        cause=f"{subject(inquiry)} depends on {what}{where}: it fails {red}, and passes {green}.",
        key=cause_key(
            "environment", sorted(each.name for each in found), surface(inquiry, sources)
        ),
        evidence=tuple(map(quoted, lines)),
        suggestion=" ".join(each.advice for each in found),
    )


def error_of(inquiry: Inquiry) -> str:
    """What the error itself says, without the rest of the output."""
    symptom = inquiry.symptom
    return "\n".join([symptom.text, *(failure.message for failure in symptom.failures)])


def printed(inquiry: Inquiry) -> str:
    """The failure's own traceback and output where the runner keeps them, and else all output."""
    symptom = inquiry.symptom
    own = [error.printed for error in symptom.red.errors if error.failure in symptom.failures]
    return "\n".join(own) or symptom.red.text[-200_000:]


def subject(inquiry: Inquiry) -> str:
    return f"`{inquiry.symptom.tests[0]}`" if inquiry.symptom.tests else "The command"


def surface(inquiry: Inquiry, sources: Sources) -> object:
    """The test or, where the loop names none, the scripts that it runs."""
    if inquiry.symptom.tests:
        return sources.test_name(inquiry.symptom.tests[0])
    scripts = sorted(path for path in FrozenTests.of(inquiry).scripts if path in sources.files)
    return scripts or [failure.path for failure in inquiry.symptom.failures[:1]]


def failing_lines(inquiry: Inquiry, sources: Sources) -> list[SourceLine]:
    """The test's own lines that its error points at."""
    frozen, places = FrozenTests.of(inquiry), places_in(printed(inquiry))
    return [
        line
        for line in sources.in_play
        if (line.path.rpartition("/")[2], line.number) in places and line.path in frozen
    ][:MAX_PLACES]


def leaves_early(inquiry: Inquiry, sources: Sources, green: World) -> bool:
    """Whether a traced green run passed without coming to the test's line that failed."""
    ran, lines = set(sources.traced(inquiry.trace_of(green))), failing_lines(inquiry, sources)
    # A line that only reports the failure is rightly not reached.
    checks = [line for line in lines if "assert" in line.text and "assert False" not in line.text]
    return bool(ran and checks) and ran.isdisjoint(checks)
