"""The last run that passed the job which has now failed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from redproof.forge.base import Forge, ForgeError, Job, Run
from redproof.git.command import Git

MAX_RUNS = 30  # whose jobs are looked at


@dataclass(frozen=True)
class Pass:
    run: Run
    commit: str
    log: bytes  # empty if it has expired


def last_pass(forge: Forge, git: Git, run: Run, job: Job, commit: str) -> Pass | None:
    """On `commit` or before it. It only guides the search, so a forge's fault is no obstacle."""
    history = set(git.text("rev-list", "--max-count=5000", commit).split())
    with suppress(ForgeError):
        earlier = (each for each in _earlier(forge, run) if each.commit in history)
        for each in islice(earlier, MAX_RUNS):
            same = [other for other in forge.jobs(each) if other.name == job.name]
            if same and same[-1].conclusion == "success" and _ran_the_step(same[-1], job):
                data = b""
                with suppress(ForgeError):
                    data = forge.log(same[-1]).data
                return Pass(each, each.commit, data)
    return None


def _ran_the_step(passed: Job, failed: Job) -> bool:
    return failed.failed_step not in (*passed.skipped_steps, passed.failed_step or None)


def _earlier(forge: Forge, run: Run) -> Iterator[Run]:
    """Those of its own branch, and then of the default one."""

    def fitting(runs: list[Run]) -> list[Run]:
        return [
            each
            for each in runs
            if each.id < run.id and each.path == run.path
            if each.conclusion not in ("skipped", "pending")
        ]

    def of(branch: str) -> list[Run]:
        return fitting(forge.runs(branch, lambda runs: not fitting(runs)))

    if is_own := bool(run.branch) and not run.proposed:
        yield from of(run.branch)
    if (default := forge.default_branch()) != run.branch or not is_own:
        yield from of(default)
