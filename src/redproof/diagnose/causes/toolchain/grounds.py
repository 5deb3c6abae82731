"""Whether there are grounds to suspect a tool's version, and which to try. Nothing is run here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from redproof.diagnose.causes.toolchain.declared import Declared, Statement, series_in
from redproof.diagnose.sources import SourceLine
from redproof.ecosystems.tools import NUMBERS, Install, Tool, Version, shifted, spelt, version_of
from redproof.text import one_line

_FLOATS = re.compile(r"\d(\.x)*|[>^*].*|latest|current|node|lts.*|(old)?stable|beta|nightly")


@dataclass(frozen=True)
class Ground:
    says: str
    versions: tuple[Version, ...]  # that should pass, the likeliest first
    is_firm: bool = True  # False: the running version may well be meant
    line: SourceLine | None = None


def mismatch(
    tool: Tool, running: Version, declared: Declared, day: date, last_green: Version = ()
) -> Ground | None:
    """The most direct witness decides: a green run, then the project's files, then the date."""
    series = tool.series(running)
    if last_green:
        is_same = running[: len(last_green)] == last_green
        said = f"the last green run had {tool.named(last_green)}"
        return None if is_same else Ground(said, (last_green,))
    for each in declared.ranges:
        if not tool.allows(each.text, running) and (fits := _within(tool, each, running)):
            said = f"{each.path} requires {tool.title} {one_line(each.text, 60)}"
            return Ground(said, (fits,), line=each.line)
    floating = [each for each in declared.run_on if _FLOATS.fullmatch(each.text)]
    floating = [each for each in floating if not series_in(tool, each)]
    for statements in (declared.run_on, declared.supported):
        named = {series_in(tool, each): each for each in reversed(statements)}
        named.pop((), None)
        if series in named:
            return None
        if named and not floating:
            target = _nearest(named, series)
            said = f"{named[target].path} names {tool.named(target)}, and not {spelt(series)}"
            return Ground(said, (target,), line=named[target].line)
    if (newest := tool.cadence.newest_on(day)) < series:
        return Ground(f"the code dates from {day}, before {tool.named(series)}", (newest,))
    if floating:
        said = f"{floating[0].path} takes whichever {tool.title} is `{one_line(floating[0].text)}`"
        return Ground(said, (shifted(series, -1),), is_firm=False)
    return None


def sign(tool: Tool, running: Version, error: str) -> Ground | None:
    series = tool.series(running)
    for each in tool.signs:
        is_spared = series <= each.until or (each.since and series >= each.since)
        if not is_spared and (found := re.search(each.pattern, error)):
            wanted = version_of(found[1]) if found.groups() else each.until or each.since
            said = f"the error, `{one_line(found[0], 80)}`, is typical of a wrong version"
            guesses = tuple(shifted(series, by) for by in (-1, -4, 1))
            return Ground(said, (wanted,) if wanted else guesses)
    return None


def is_vouched_for(tool: Tool, running: Version, declared: Declared) -> bool:
    named = (series_in(tool, each) for each in (*declared.run_on, *declared.supported))
    return tool.series(running) in named


def stand_in(
    tool: Tool, wanted: Version, running: Version, installs: Sequence[Install]
) -> Install | None:
    """That version, else the nearest beyond it, else the nearest on the way to it."""
    own, series = tool.series(running), tool.series(wanted)
    others = [each for each in installs if each.version != running]
    if exact := [each for each in others if each.version[: len(wanted)] == wanted]:
        return exact[-1]
    if series == own:
        return None
    outwards = one_a_series(tool, others, running, older=series < own)
    return next((e for e in outwards if reaches(tool, e, wanted, running)), None) or (
        outwards[-1] if outwards else None
    )


def reaches(tool: Tool, install: Install, wanted: Version, running: Version) -> bool:
    """Whether it is at least as far from the running version as the wanted one."""
    have, series = tool.series(install.version), tool.series(wanted)
    return have <= series if wanted < running[: len(wanted)] else have >= series


def one_a_series(
    tool: Tool, installs: Sequence[Install], running: Version, *, older: bool
) -> list[Install]:
    """The latest of each series on one side of the running one, the nearest first."""
    own = tool.series(running)
    latest = {tool.series(each.version): each for each in sorted(installs)}
    side = [each for series, each in latest.items() if series != own and (series < own) == older]
    return side[::-1] if older else side


def _within(tool: Tool, statement: Statement, running: Version) -> Version:
    ends = [version_of(text) for text in re.findall(NUMBERS, statement.text)]
    ends = [end for end in ends if len(end) >= len(tool.cadence.series)]
    near = [*ends, *(shifted(tool.series(end), by) for end in ends for by in (-1, 1))]
    return _nearest([each for each in near if tool.allows(statement.text, each)], running)


def _nearest(versions: Iterable[Version], to: Version) -> Version:
    every = sorted(versions)
    return next((each for each in reversed(every) if each < to), every[0] if every else ())
