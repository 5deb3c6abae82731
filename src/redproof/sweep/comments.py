"""Keep one comment on each open pull request true to its latest commit.

It reads the forge and runs none of a pull request's code, so it may hold a token that writes.
"""

from itertools import islice
from typing import Literal

import msgspec

from redproof.forge.base import Forge, OpenPull, Run
from redproof.model.job_result import Finding, findings_in
from redproof.report.pull_request import MARK, comment_text

MAX_PULLS = 20
MAX_LOGS = 20  # of one pull request


class Commented(msgspec.Struct, frozen=True):
    pull_request: int
    commit: str
    comment: Literal["created", "updated", "unchanged", "none"]


def keep_comments(forge: Forge, commit: str | None = None) -> list[Commented]:
    """On those whose tip is `commit`, or on the newest. A run that was overtaken finds none."""
    pulls = (pull for pull in forge.open_pulls() if pull.commit.startswith(commit or ""))
    return [_keep(forge, pull) for pull in islice(pulls, MAX_PULLS)]


def _keep(forge: Forge, pull: OpenPull) -> Commented:
    runs = forge.runs_of(pull)
    failed, old = _failed_jobs(forge, runs), forge.own_comment(pull, MARK)
    if old is None and not any(failed.values()):
        return Commented(pull.number, pull.commit, "none")
    endings = {run.conclusion for run in runs} - {"skipped"}
    text = comment_text(pull.commit, failed, passes=endings == {"success"})
    if old and old.text.split() == text.split():  # a forge may trim it, or change its line ends
        return Commented(pull.number, pull.commit, "unchanged")
    forge.put_comment(pull, text, old)
    return Commented(pull.number, pull.commit, "updated" if old else "created")


def _failed_jobs(forge: Forge, runs: list[Run]) -> dict[str, list[Finding]]:
    failed: dict[str, list[Finding]] = {}
    for run in (run for run in runs if run.conclusion not in ("success", "skipped")):
        latest = {job.name: job for job in forge.jobs(run)}
        for job in (job for job in latest.values() if job.failed):
            found = findings_in(forge.log(job).data) if len(failed) < MAX_LOGS else []
            failed.setdefault(job.name, []).extend(found)
    return failed
