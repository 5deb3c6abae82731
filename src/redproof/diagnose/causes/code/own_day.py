"""Try a culprit in the world of its own day before it is blamed.

Undoing the first use of a thing also turns the loop green when it is the thing that has changed.
"""

import re
from dataclasses import replace
from datetime import date

from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.code.hints import COMMENT
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.causes.environment.clock import Clock
from redproof.diagnose.causes.environment.git_state import nearest_tags
from redproof.diagnose.causes.toolchain.own_day import passed_on_its_toolchain
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import SourceLine, Sources
from redproof.loop.world import World

_ABOUT_TIME = re.compile(
    r"\b(now|Now|utcnow|today|localtime|Since|Until|moment|dayjs|SystemTime)\b|\bDate\(\)"
    r"|\btime\((NULL|0|&\w+)?\)|\bdate\b *(\+|-[ud]|\))|currentTimeMillis|(?i:expir|not yet valid)"
)
_A_DAY = re.compile(r"\b20\d\d\b|\b1\d{9}\b")
_READS_COMMITS = re.compile(
    r"\bgit\b.*\b(log|show|rev-list|cat-file|verify-commit)\b|commitlint|gitlint|\bcz check"
)


def on_its_day(inquiry: Inquiry, revision: Revision, world: World) -> World | None:
    """Its world on the day that it was made. None if that cannot differ, or cannot be had."""
    sources = Sources(inquiry)
    clock = Clock.of(inquiry, sources) if _day_may_matter(inquiry, sources, revision) else None
    return clock.on(world, revision.day) if clock else None


def own_day_label(revision: Revision) -> str:
    return f"commit {revision.name} on its own day, {revision.day}"


def passed_on_its_day(inquiry: Inquiry, culprit: Revision, world: World) -> Ruling | None:
    ruling = _passed_on_its_date(inquiry, culprit, world)
    return ruling or passed_on_its_toolchain(inquiry, culprit, world)


def _passed_on_its_date(inquiry: Inquiry, culprit: Revision, world: World) -> Ruling | None:
    sources = Sources(inquiry)
    if not _day_may_matter(inquiry, sources, culprit):
        return None
    then = on_its_day(inquiry, culprit, world)
    verdict = inquiry.probe(then, own_day_label(culprit)) if then else "other"
    if then is None or verdict != "green":
        return _if_dated(inquiry, sources, culprit) if verdict == "other" else None
    inquiry.green_day = culprit.day
    reason = f"{culprit.name}, where it turns red today, passes on its own day, {culprit.day}"
    return ruled_out(f"Commit {culprit.name} broke it", reason, (then, "green"))


def _day_may_matter(inquiry: Inquiry, sources: Sources, culprit: Revision) -> bool:
    if culprit.uncommitted or culprit.day >= date.today():
        return False
    trace = inquiry.trace_of(inquiry.red)
    if trace.read_clock or _ABOUT_TIME.search(inquiry.symptom.text):
        return True
    untraced = [line for line in _changed_by(inquiry, culprit) if not trace.could_see(line.path)]
    in_play = sources.code(trace.scripts) if trace else sources.in_play
    code = (line.text for line in (*untraced, *in_play) if not COMMENT.match(line.text))
    return any(map(_ABOUT_TIME.search, code))


def _changed_by(inquiry: Inquiry, commit: Revision) -> list[SourceLine]:
    """Its source files as it left them. They may have moved since."""
    return Sources(replace(inquiry, red=inquiry.with_tree(commit.tree))).code(commit.paths)


def _if_dated(inquiry: Inquiry, sources: Sources, culprit: Revision) -> Ruling | None:
    """Where the clock cannot be set, code that compares it with a fixed day convicts nobody."""
    lines = [*sources.in_play, *_changed_by(inquiry, culprit)]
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
    inquiry: Inquiry, launch_lines: str, culprit: Revision, green: World
) -> Ruling | None:
    """A check may read the commit itself, or its tags. No change to the files cures that."""
    reads_commits = _READS_COMMITS.search(launch_lines)
    if culprit.uncommitted or not (reads_commits or nearest_tags(inquiry, Sources(inquiry))):
        return None
    before = green.commit[:10]
    # The variable keeps this run apart from those of the same files under their own commit.
    marked = (*green.env, ("REDPROOF_HEAD", culprit.commit))
    world = replace(green, commit=culprit.commit, env=marked)
    if inquiry.probe(world, f"the files of {before} as {culprit.name}") != "red":
        return None
    reason = f"it fails on {culprit.name} even with the files of {before}, which passes"
    if not reads_commits:
        return ruled_out(f"The files of {culprit.name} broke it", reason, (world, "red"))
    return Ruling(
        "inconclusive",
        reason,
        "Reword or sign that commit, and run again.",
        answer=f"The check reads the commit itself, such as its message or author: {reason}.",
    )
