"""Is the watched branch red? Green needs a recent look at runs that passed on its newest commit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from redproof.model.moment import parse_time
from redproof.model.sweep import SeenRun, SweeperStatus
from redproof.text import count

FRESH = timedelta(hours=1)


@dataclass(frozen=True)
class BranchVerdict:
    colour: Literal["red", "green", "unknown"]
    title: str
    why: str
    as_of: datetime | None = None
    command: str = ""
    later: str = ""  # the title once the look is no longer fresh, for a page that was saved


def newest_commit(status: SweeperStatus) -> str | None:
    return max(status.newest, key=lambda run: run.id).commit if status.newest else None


def verdict_on(status: SweeperStatus, ahead: int, now: datetime) -> BranchVerdict:
    """`ahead`: how many commits the branch has gained since its newest run."""
    name, as_of = status.branch, parse_time(status.looked or "")
    doubt = _doubt(status, as_of, now)
    command = "redproof pause --off" if status.paused else "redproof sweep" * bool(doubt)
    if name is None:
        why = "The sweeper has not looked at CI from this clone, so nothing says red or green."
        return BranchVerdict(
            "unknown", "The state of CI is not known", status.problem or why, None, command
        )
    runs = sorted(status.newest, key=lambda run: -run.id)
    untested = f"No run has finished on the {count(ahead, 'commit')} since." * bool(ahead)
    if failed := [run for run in runs if run.result == "failed"]:
        why = f"{_told(failed, 'failed')} {doubt or untested}"
        command = command or "redproof sweep" * bool(ahead)
        later = f"{name} was red"
        return BranchVerdict(
            "red", later if doubt else f"{name} is red", why, as_of, command, later
        )
    if not runs or any(run.result != "passed" for run in runs):
        lack = (
            "A workflow's last run neither passed nor failed." if runs else "No run has finished."
        )
        why = doubt if status.problem else f"{lack} {doubt}"
        return BranchVerdict("unknown", f"The state of {name} is not known", why, as_of, command)
    if not doubt and any(entry.class_ != "flaky" for entry in status.entries):
        why = "Its last runs passed, but the sweeper has not closed every failure."
        return BranchVerdict("unknown", f"{name} has open failures", why, as_of)
    doubt = doubt or untested
    why = f"{_told(runs, 'passed')} {doubt}"
    if doubt:
        return BranchVerdict("unknown", f"{name} was green", why, as_of, command)
    return BranchVerdict("green", f"{name} is green", why, as_of, later=f"{name} was green")


def _doubt(status: SweeperStatus, as_of: datetime | None, now: datetime) -> str:
    if status.paused:
        return "The sweeper is paused, so this may be out of date."
    if status.problem:
        return f"The sweeper's last look failed: {status.problem}"
    if as_of is None or abs(now - as_of) > FRESH:
        return "This may be out of date."
    return ""


def _told(runs: Sequence[SeenRun], verb: str) -> str:
    commit = runs[0].commit
    same = [run for run in runs if run.commit == commit]
    earlier = [run for run in runs if run.commit != commit]
    where = f" on `{commit[:10]}`" if commit else ""
    others = f", and {_names(earlier)} on an earlier commit" if earlier else ""
    return f"{_names(same)} {verb}{where}{others}."


def _names(runs: Sequence[SeenRun]) -> str:
    if len(runs) > 3 or not all(run.workflow for run in runs):
        return count(len(runs), "workflow")
    return ", ".join(f"`{_name(run)}`" for run in runs)


def _name(run: SeenRun) -> str:
    """With no forge, the sweeper's own command is the one job of a workflow with a stock name."""
    return run.jobs[0].name if run.workflow_id == "command" and run.jobs else run.workflow
