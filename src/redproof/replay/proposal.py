"""The request for a run's address or a saved log."""

from redproof.config import Settings
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.model.request import Request, Watcher
from redproof.replay.failed import failed_run
from redproof.replay.from_log import from_log
from redproof.replay.from_run import Proposal, from_failed


def propose(
    git: Git,
    asked: Request,
    settings: Settings,
    watcher: Watcher,
    *,
    run: str | None,
    job: str | None,
    log: str | None,
) -> Proposal:
    """`asked` has the options that were given. It may fetch, and runs no project's code."""
    if run is None:
        if job is not None or log is None:
            raise BadInput("No run was named.", "Give its address to --run.")
        return from_log(git, log, asked, settings)
    if log is not None:
        raise BadInput("--run reads the job's log by itself.", "Leave out --log.")
    if asked.command:
        raise BadInput("--run takes its command from the job.", "Leave out `--` and what follows.")
    with failed_run(run, job, settings.sweep) as failed:
        return from_failed(git, failed, asked, settings, watcher)
