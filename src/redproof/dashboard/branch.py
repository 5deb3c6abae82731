"""Is the watched branch red? Green needs a recent look at runs that passed on its newest commit."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from redproof.model.moment import parse_time
from redproof.model.sweep import SeenRun, Standing, Watch
from redproof.text import count

FRESH = timedelta(hours=1)


@dataclass(frozen=True)
class Verdict:
    colour: Literal["red", "green", "unknown"]
    title: str
    why: str
    as_of: datetime | None = None
    command: str = ""


def latest_runs(watch: Watch | None) -> list[SeenRun]:
    """Each workflow's newest run that passed or failed, newest first."""
    latest: dict[str, SeenRun] = {}
    for run in sorted(watch.runs.values() if watch else (), key=lambda run: -run.id):
        if run.result != "neither":
            latest.setdefault(run.workflow_id or run.workflow, run)
    return list(latest.values())


def verdict_on(standing: Standing, watch: Watch | None, ahead: int, now: datetime) -> Verdict:
    """`ahead`: this clone's commits on the branch since the newest run's."""
    name, runs, as_of = standing.branch, latest_runs(watch), _last_look(standing)
    if name is None or watch is None:
        why = "The sweeper has not looked at CI from this clone, so nothing says red or green."
        return Verdict("unknown", "The state of CI is not known", why, command="redproof sweep")
    doubt = _doubt(standing, watch, as_of, now)
    command = "redproof pause --off" if standing.paused else "redproof sweep" if doubt else ""
    failed = [run for run in runs if run.result == "failed"]
    if failed:
        entries = count(len(standing.entries), "open failure")
        why = f"{_names(failed)} failed on `{failed[0].commit[:10]}`, with {entries}. {doubt}"
        return Verdict("red", f"{name} {'was' if doubt else 'is'} red", why, as_of, command)
    if standing.entries:
        why = f"{count(len(standing.entries), 'failure')} not yet seen to pass. {doubt}"
        return Verdict("red", f"{name} has open failures", why, as_of, command)
    if not runs:
        why = f"No run of it has been seen to pass or fail. {doubt}"
        return Verdict("unknown", f"The state of {name} is not known", why, as_of, command)
    newest = runs[0].commit
    passed = f"{_names([run for run in runs if run.commit == newest])} passed on `{newest[:10]}`."
    if any(run.id > runs[0].id and run.commit != newest for run in watch.runs.values()):
        doubt = doubt or "A later run neither passed nor failed."
    if ahead:
        doubt = doubt or f"No run has been seen for the {count(ahead, 'commit')} since."
    if doubt:
        return Verdict("unknown", f"{name} was green", f"{passed} {doubt}", as_of, command)
    return Verdict("green", f"{name} is green", passed, as_of)


def _last_look(standing: Standing) -> datetime | None:
    times = (standing.last_run_seen, standing.last_beat and standing.last_beat.ts)
    return max(filter(None, (parse_time(time or "") for time in times)), default=None)


def _doubt(standing: Standing, watch: Watch, as_of: datetime | None, now: datetime) -> str:
    if standing.paused:
        return "The sweeper is paused, so this may be out of date."
    if watch.failing:
        return "The sweeper's last look failed, so this may be out of date."
    if as_of is None or abs(now - as_of) > FRESH:
        return "This may be out of date."
    return ""


def _names(runs: list[SeenRun]) -> str:
    if len(runs) > 3:
        return count(len(runs), "workflow")
    return ", ".join(f"`{run.workflow}`" if run.workflow else "The run" for run in runs)
