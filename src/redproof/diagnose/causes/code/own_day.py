"""Try a culprit in the world of its own day before it is blamed.

Undoing the first use of a thing also turns the loop green when it is the thing that has changed.
"""

import re
from dataclasses import replace
from datetime import date

from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.code.checking import Checking
from redproof.diagnose.causes.code.history import Break, History
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.causes.environment.clock import Clock
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.loop.world import World

_ABOUT_TIME = re.compile(
    r"\b(now|Now|utcnow|today|localtime|Since|Until|moment|dayjs|SystemTime)\b|\bDate\(\)"
    r"|\btime\((NULL|0|&\w+)?\)|\bdate\b *(\+|-[ud]|\))|currentTimeMillis|(?i:expir|not yet valid)"
)
_A_DAY = re.compile(r"\b20\d\d\b|\b1\d{9}\b")
_READS_COMMITS = re.compile(
    r"\bgit\b.*\b(log|show|rev-list|cat-file|verify-commit)\b|commitlint|gitlint|\bcz check"
)


def passed_on_its_day(inquiry: Inquiry, history: History, found: Break) -> Ruling | None:
    culprit, sources = found.red, Sources(inquiry)
    day = date.fromtimestamp(culprit.time)
    if culprit.uncommitted or day >= date.today() or not _may_read_clock(inquiry, sources, culprit):
        return None
    clock = Clock.of(inquiry, sources)
    if clock is None:
        return _if_dated(sources, culprit)
    then = clock.on(history.world(culprit), day)
    verdict = inquiry.probe(then, f"commit {culprit.name} on its own day, {day}")
    if verdict != "green":
        return _if_dated(sources, culprit) if verdict == "other" else None
    inquiry.green_day = day
    reason = f"{culprit.name}, where it turns red today, passes on its own day, {day}"
    return ruled_out(f"Commit {culprit.name} broke it", reason, (then, "green"))


def _may_read_clock(inquiry: Inquiry, sources: Sources, culprit: Revision) -> bool:
    trace = inquiry.trace_of(inquiry.red)
    if trace.read_clock or _ABOUT_TIME.search(inquiry.symptom.text):
        return True
    untraced = sources.code(path for path in culprit.paths if not trace.could_see(path))
    in_play = sources.code(trace.scripts) if trace else sources.in_play
    return any(_ABOUT_TIME.search(line.text) for line in (*untraced, *in_play))


def _if_dated(sources: Sources, culprit: Revision) -> Ruling | None:
    """Where the clock cannot be set, code that compares it with a fixed day convicts nobody."""
    lines = [*sources.in_play, *sources.code(culprit.paths)]
    code = [line for line in lines if not re.search(r"(?i)copyright|^\s*(#|//|/?\*)", line.text)]
    dated = next((line for line in code if _A_DAY.search(line.text)), None)
    if dated is None:
        return None
    return Ruling(
        "inconclusive",
        f"it turns red at {culprit.name}, but reads the clock and has a fixed date "
        f"({dated.place}), and that commit could not be tried on its own day",
        "Install libfaketime, or give the test a fixed clock, and run again.",
    )


def fails_by_its_commit(
    inquiry: Inquiry, checking: Checking, history: History, found: Break
) -> Ruling | None:
    """A check may read the commit itself. No change to the files cures that."""
    if found.red.uncommitted or not _READS_COMMITS.search(checking.launch_lines):
        return None
    green = history.world(found.green)
    # The variable keeps this run apart from those of the same files under their own commit.
    marked = (*green.env, ("REDPROOF_HEAD", found.red.commit))
    world: World = replace(green, commit=found.red.commit, env=marked)
    if inquiry.probe(world, f"the files of {found.green.name} as {found.red.name}") != "red":
        return None
    reason = f"it fails on {found.red.name} even with the files of {found.green.name}, which passes"
    return Ruling(
        "inconclusive",
        reason,
        "Reword or sign that commit, and run again.",
        answer=f"The check reads the commit itself, such as its message or author: {reason}.",
    )
