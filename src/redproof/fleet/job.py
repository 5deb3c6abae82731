"""One beat, as its own process runs it: bring the clone up to date, sweep, and sum it up."""

import os
import time
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from redproof.config import load_settings
from redproof.dashboard.branch import verdict_on
from redproof.dashboard.view import commits_ahead
from redproof.errors import BadInput, RedproofError
from redproof.fleet.clone import current_clone, tidy
from redproof.fleet.messages import Outcome
from redproof.fleet.repositories import Repository
from redproof.fleet.variables import token_name
from redproof.forge.base import Forge
from redproof.forge.table import CLIENTS
from redproof.forge.tokens import Token
from redproof.git.command import Git
from redproof.memory.files import Busy
from redproof.memory.progress import list_progress
from redproof.memory.store import Memory
from redproof.model.moment import timestamp, utc_now
from redproof.model.sweep import Beat, Entry
from redproof.report.document import safe
from redproof.sweep.beat import beat
from redproof.sweep.status import status
from redproof.text import one_line

MAX_LISTED = 3  # failures, and problems: the whole report is on the state branch
MAX_TEXT = 400


def run_job(home: Path, repository: Repository, lease_seconds: int) -> Outcome:
    began, forge = utc_now(), _forge(repository)
    try:
        with ExitStack() as held:
            if forge:
                held.enter_context(closing(forge))
            git = held.enter_context(current_clone(home, repository))
            _require_state_branch(git)
            # No variables: the fleet file alone says where the forge is and which token it gets.
            done = beat(
                git, branch=repository.branch, forge=forge, environ={}, lease_seconds=lease_seconds
            )
            if done.run_id:
                tidy(git)
            return _summed_up(git, done, began)
    except Busy:
        return Outcome("busy", waiting=True)
    except (RedproofError, OSError) as error:
        problem = str(error)
    except Exception as error:
        problem = f"redproof itself failed ({type(error).__name__}: {error})."
    return Outcome("error", problems=[_short(problem)], requests=forge.requests if forge else 0)


def _forge(repository: Repository) -> Forge | None:
    if repository.address is None:
        return None
    source = repository.token_variable
    token = Token(os.environ[token_name(repository)], source) if source else None
    return CLIENTS[repository.address.kind](repository.address, token)


def _require_state_branch(git: Git) -> None:
    if not load_settings(git.root).sweep.state_branch:
        raise BadInput(
            "Its state would stay on one worker, and the next would repeat its work.",
            "Commit `state_branch = true` under [sweep] in its redproof.toml.",
        )


def _summed_up(git: Git, done: Beat, began: datetime) -> Outcome:
    stands, chains = status(git), list_progress(Memory.open(git))
    # One that was due when the beat began, and is still there, is not waiting for a timer.
    deadlines = [c.deadline for c in chains if c.state == "cooldown" and c.deadline]
    deadline = min((each for each in deadlines if each > began), default=None)
    return Outcome(
        stop=done.stop,
        branch=_short(done.branch) or None,
        verdict=verdict_on(stands, commits_ahead(git, stands), utc_now()).colour,
        level=done.level,
        paused=stands.paused,
        tripped=done.tripped,
        failures=len(stands.entries),
        new_failures=sum(entry.new for entry in done.failures),
        worst=[_brief(entry) for entry in stands.entries[:MAX_LISTED]],
        awaiting_review=sum(chain.state == "awaiting-review" for chain in chains),
        problems=[_short(problem) for problem in done.problems[:MAX_LISTED]],
        requests=done.requests,
        limited_seconds=max(done.retry_at - time.time(), 1) if done.retry_at else 0,
        waiting=done.waiting,
        cooldown_until=timestamp(deadline) if deadline else None,
        cooldown_seconds=max((deadline - utc_now()).total_seconds(), 0) if deadline else 0,
    )


def _brief(entry: Entry) -> dict[str, str | None]:
    return {
        "class": entry.class_,
        "summary": _short(entry.summary),
        "incident": entry.incident,
        "pull_request": entry.pull_request,
    }


def _short(text: str) -> str:
    return one_line(safe(text), MAX_TEXT)
