"""Carry on what is due, and record the chains whose process died."""

from contextlib import suppress
from pathlib import Path

from redproof.chain.case import Case, stop
from redproof.chain.cooldown import end_if_due
from redproof.chain.handled import Handled, status
from redproof.chain.steps import advance
from redproof.git.command import Git
from redproof.memory.files import Busy
from redproof.memory.progress import (
    REPEATABLE,
    Progress,
    hold,
    list_progress,
    load_progress,
)
from redproof.model.request import Notice, Watcher
from redproof.notify import retry_pending


def resume(git: Git, cwd: Path, watcher: Watcher, *, only_died: bool = False) -> list[Handled]:
    """One result for each chain that had not ended, except those that a live process holds."""
    case, results = Case.open(git, cwd, watcher), []
    for problem in retry_pending(case.memory, case.settings):
        watcher.found(Notice(problem))
    for listed in list_progress(case.memory):
        if listed.state == "done" or (only_died and listed.state != "running"):
            continue
        with suppress(Busy), hold(case.memory, listed.incident.id):
            progress = load_progress(case.memory, listed.incident.id)
            if progress and progress.state != "done":
                results.append(_resumed(case, progress))
    return results


def _resumed(case: Case, progress: Progress) -> Handled:
    case = case.where_it_ran(progress)
    if progress.state == "running" and progress.step not in REPEATABLE:
        said = f"The process ended in the step `{progress.step}`. Nothing was delivered."
        return advance(case, stop(progress, "crash", said))
    if progress.state == "running":
        return advance(case, progress)
    return end_if_due(case, progress) or status(case, progress)
