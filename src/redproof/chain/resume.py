"""Carry on what is due, and record the chains whose process died."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from redproof.chain.case import Case, stop
from redproof.chain.handled import Handled, status
from redproof.chain.steps import advance
from redproof.git.command import Git
from redproof.memory.files import Busy
from redproof.memory.progress import (
    REPEATABLE,
    Progress,
    hold,
    is_held,
    list_progress,
    load_progress,
)
from redproof.model.moment import parse_time, utc_now
from redproof.model.request import Watcher
from redproof.notify import retry_pending


def resume(git: Git, cwd: Path, watcher: Watcher, *, only_died: bool = False) -> list[Handled]:
    """One result for each chain that had not ended, except those that a live process holds."""
    case, results = Case.open(git, cwd, watcher), []
    for problem in retry_pending(case.memory, case.settings):
        watcher.found(problem)
    for listed in list_progress(case.memory):
        if listed.state == "done" or (only_died and listed.state != "running"):
            continue
        with suppress(Busy), hold(case.memory, listed.incident.id):
            progress = load_progress(case.memory, listed.incident.id)
            if progress and progress.state != "done":
                results.append(_resumed(case, progress))
    return results


def _resumed(case: Case, progress: Progress) -> Handled:
    if progress.state == "running" and progress.step not in REPEATABLE:
        said = f"The process ended in the step `{progress.step}`. Nothing was delivered."
        return advance(case, stop(progress, "crash", said))
    if progress.state == "running":
        return advance(case, progress)
    if _has_cooled(case, progress):
        # Whatever step is stored: that may come from the state branch, and must start no loop.
        return advance(case, replace(progress, state="running", step="immunise"))
    return status(case, progress)


def _has_cooled(case: Case, progress: Progress) -> bool:
    """Not while a failure from inside the cooldown is being diagnosed: it may prove to be new."""
    deadline = progress.deadline
    if progress.state != "cooldown" or deadline is None or utc_now() < deadline:
        return False
    return not any(
        other.state == "running"
        and other.step in ("diagnose", "classify")
        and (parse_time(other.incident.ts) or deadline) < deadline
        and is_held(case.memory, other.incident.id)
        for other in list_progress(case.memory)
    )
