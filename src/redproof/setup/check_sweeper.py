"""Whether the forge has runs to show, and whether the sweeper has been seeing them."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from redproof.forge.base import Forge, Run
from redproof.model.moment import parse_time, timestamp
from redproof.model.sweep import SweeperStatus
from redproof.setup.findings import Checkup
from redproof.sweep.history import is_ignored
from redproof.text import count

OVERDUE, IDLE = timedelta(hours=1), timedelta(days=7)
MAX_WORKFLOWS = 10  # whose jobs are listed, to try the ignore patterns on
_FILTERS = "Check `branch` and `ignore` under [sweep], and that CI runs on that branch."


def check_runs(
    forge: Forge, branch: str, ignore: tuple[str, ...], sweeper: SweeperStatus, now: datetime
) -> Iterator[Checkup]:
    """Raises ForgeError."""
    runs = _finished(forge.runs(branch, lambda so_far: not _finished(so_far)))
    watched = [run for run in runs if not is_ignored(ignore, run.workflow)]
    if not watched:
        why = "`ignore` hides every run" if runs else "The forge lists no finished run"
        yield Checkup("runs", "problem", f"{why} on {branch}.", _FILTERS)
        return
    newest = watched[0]
    text = f"The newest finished run on {branch} is {newest.id}, of {newest.workflow}."
    yield Checkup("runs", "ok", text)
    if ignore:
        yield from _ignores(forge, runs, ignore)
    seen = parse_time(sweeper.last_run_seen or "")
    old = (run for run in watched if run.started and now - run.started > OVERDUE)
    missed = next((run for run in old if seen and run.started and run.started > seen), None)
    if missed and missed.started and not sweeper.paused:
        yield Checkup(
            "sweeper",
            "problem",
            f"It has not seen run {missed.id}, which began {when(missed.started, now)}.",
            "Read the log of its workflow or of `redproof serve`. Has its schedule been disabled?",
        )


def check_status(sweeper: SweeperStatus, branch: str, now: datetime) -> Iterator[Checkup]:
    seen = parse_time(sweeper.last_run_seen or "")
    if sweeper.branch is None:
        step = "Push the workflow, or run `redproof sweep`."
        yield Checkup("sweeper", "problem", "It has never swept, so it has seen no run.", step)
    elif sweeper.branch != branch:
        text = f"It last swept {sweeper.branch}, and the watched branch is {branch}."
        yield Checkup("sweeper", "problem", text, _FILTERS)
    elif seen is None:
        yield Checkup("sweeper", "problem", f"It has never seen a run on {branch}.", _FILTERS)
    else:
        text = f"At {sweeper.level}, it last saw a run on {branch} {when(seen, now)}."
        idle = now - seen > IDLE
        yield Checkup("sweeper", "note" if idle else "ok", text, _FILTERS if idle else "")
    if sweeper.last_beat and sweeper.last_beat.outcome == "error":
        step = "Run `redproof sweep` to see why."
        yield Checkup("sweeper", "problem", "Its last beat ended in an error.", step)
    if sweeper.paused:
        yield Checkup("sweeper", "note", "It is paused.", "To go on: `redproof pause --off`.")
    if sweeper.demoted:
        step = "To go back to L2: `redproof promote --by NAME`."
        yield Checkup("sweeper", "note", "A trip of the breaker demoted it.", step)


def when(moment: datetime, now: datetime) -> str:
    minutes = max(0, int((now - moment).total_seconds() // 60))
    units = ((minutes // 1440, "day"), (minutes // 60, "hour"))
    span = next((count(n, unit) for n, unit in units if n > 1), count(minutes, "minute"))
    return f"{span} ago ({timestamp(moment)})"


def _finished(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.failed or run.conclusion in ("success", "blocked")]


def _ignores(forge: Forge, runs: list[Run], ignore: tuple[str, ...]) -> Iterator[Checkup]:
    newest = {run.workflow_id: run for run in reversed(runs)}
    watched = [run for run in newest.values() if not is_ignored(ignore, run.workflow)]
    jobs = {job.name for run in watched[:MAX_WORKFLOWS] for job in forge.jobs(run)}
    if jobs and all(is_ignored(ignore, name) for name in jobs):
        yield Checkup("runs", "problem", "`ignore` hides every job.", _FILTERS)
    names = jobs | {run.workflow for run in runs}
    for glob in ignore:
        if not any(is_ignored([glob], name) for name in names):
            text = f"`{glob}` in `ignore` matches no recent workflow or job."
            yield Checkup("runs", "note", text, "Correct it, or take it out.")
