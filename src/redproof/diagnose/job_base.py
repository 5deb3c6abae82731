"""In a pull request's job, find its base and fetch the history that a diagnosis needs."""

import os
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from redproof.forge.job_event import Target, target_of
from redproof.git.command import Git
from redproof.memory.remote import Unreachable, deepen, fetch_tip, remote_name
from redproof.model.request import Request, Watcher


def with_the_jobs_base(
    git: Git, request: Request, watcher: Watcher, environ: Mapping[str, str] = os.environ
) -> Request:
    """A base that was given stays, and one that cannot be had is done without."""
    target, remote = target_of(environ), remote_name(git)
    if target is None or request.revision:
        return request
    deepen(git, remote, git.commit("HEAD"), watcher)
    if request.base:
        return request
    commit = _commit_of(git, remote, target)
    if not (commit and git.succeeds("merge-base", commit, "HEAD")):
        watcher.found(f"This clone lacks {target.name}, so whose failure it is stays unknown.")
        return request
    return replace(request, base=commit, base_name=target.name)


def _commit_of(git: Git, remote: str | None, target: Target) -> str | None:
    if target.branch is None:
        return git.find_commit(target.commit)
    with suppress(Unreachable):
        if tip := fetch_tip(git, target.branch):
            return tip
    known = (f"refs/remotes/{remote}/{target.branch}", target.commit, f"refs/heads/{target.branch}")
    return next(filter(None, map(git.find_commit, known)), None)
