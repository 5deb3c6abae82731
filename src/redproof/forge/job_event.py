"""What a CI job's variables say about the pull request that it tests."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from redproof.git.command import commit_id

QUEUE = "the queue's base"  # it holds the pull requests ahead, whose faults are not this one's


@dataclass(frozen=True)
class Target:
    """What the pull request is to be merged into."""

    name: str
    branch: str | None  # None: no branch of this clone's remote is it
    commit: str = ""  # as it was when the job was made, if that is known
    own_tip: str = ""  # of the pull request's branch


class _Side(msgspec.Struct):
    sha: str | None = None


class _Pull(msgspec.Struct):
    base: _Side = msgspec.field(default_factory=_Side)
    head: _Side = msgspec.field(default_factory=_Side)


class _Group(msgspec.Struct):
    base_sha: str | None = None


class _Event(msgspec.Struct):
    pull_request: _Pull | None = None
    merge_group: _Group | None = None


def target_of(environ: Mapping[str, str]) -> Target | None:
    """None outside a pull request's job. Gitea's runner sets GitHub's variables."""
    if branch := environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        return _on_gitlab(branch, environ)
    if environ.get("GITHUB_EVENT_NAME") == "merge_group":
        return Target(QUEUE, None, commit_id((_event(environ).merge_group or _Group()).base_sha))
    if branch := environ.get("GITHUB_BASE_REF"):
        pull = _event(environ).pull_request or _Pull()
        return Target(branch, branch, commit_id(pull.base.sha), commit_id(pull.head.sha))
    return None


def _on_gitlab(branch: str, environ: Mapping[str, str]) -> Target:
    def said(name: str) -> str:
        return environ.get(f"CI_MERGE_REQUEST_{name}", "")

    commit = commit_id(said("TARGET_BRANCH_SHA") or said("DIFF_BASE_SHA"))
    own_tip = commit_id(said("SOURCE_BRANCH_SHA"))
    if said("EVENT_TYPE") == "merge_train":
        return Target(QUEUE, None, commit, own_tip)
    # A fork's pipeline runs in the fork, whose branch of that name may be anywhere.
    if said("PROJECT_ID") not in ("", environ.get("CI_PROJECT_ID")):
        return Target(f"{branch} at {commit[:10]}", None, commit, own_tip)
    return Target(branch, branch, commit, own_tip)


def _event(environ: Mapping[str, str]) -> _Event:
    with suppress(OSError, msgspec.DecodeError):
        data = Path(environ.get("GITHUB_EVENT_PATH", "")).read_bytes()
        return msgspec.json.decode(data, type=_Event)
    return _Event()
