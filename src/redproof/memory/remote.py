"""The git remote: fetch from it and push to it, without touching a branch of the user's."""

import os
import subprocess

from redproof.errors import Exit, RedproofError
from redproof.git.command import Git
from redproof.memory.files import file_name
from redproof.model.request import Watcher
from redproof.redact import redact
from redproof.text import one_line

_PATIENCE = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120")
_FETCH = ("--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap=")
_ALONE = ("--no-recurse-submodules", "--no-auto-gc")
_PUSH = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")


class Unreachable(RedproofError):
    """The remote did not give, or did not take, what it had to."""

    exit_code = Exit.STOP


def remote_name(git: Git) -> str | None:
    """`origin`, or the only remote."""
    names = git.text("remote").split()
    return "origin" if "origin" in names else names[0] if len(names) == 1 else None


def fetch(git: Git, remote: str, branch: str, ref: str) -> bool:
    """Make `ref` the remote's `branch`. False if it has no such branch."""
    done = git.attempt(
        *_PATIENCE, "fetch", *_FETCH, *_ALONE, "--", remote, f"+refs/heads/{branch}:{ref}"
    )
    if done.returncode and b"couldn't find remote ref" not in done.stderr:
        raise Unreachable(
            f"{branch} could not be fetched from {remote}: {_words(done)}",
            f"Check that `git fetch {remote}` works here.",
        )
    return done.returncode == 0


def fetch_objects(git: Git, remote: str, name: str, *, unshallow: bool = False) -> str:
    """A commit or a ref, which gets no name here. Gives git's complaint, if it has one."""
    depth = ["--unshallow"] if unshallow else []
    done = git.attempt(*_PATIENCE, "fetch", *_FETCH, *_ALONE, *depth, "--", remote, name)
    return _words(done) if done.returncode else ""


def deepen(git: Git, remote: str | None, commit: str, watcher: Watcher) -> None:
    """A commit that was merged here is on no remote, so its parents are asked for too."""
    for wanted in (commit, *git.text("rev-parse", f"{commit}^@").split(), "HEAD"):
        if remote and git.text("rev-parse", "--is-shallow-repository") == "true":
            watcher.trying(f"fetching the history from {remote}")
            fetch_objects(git, remote, wanted, unshallow=True)


def push(git: Git, remote: str, commit: str, branch: str) -> None:
    """Only ever a fast-forward."""
    done = git.attempt(*_PATIENCE, "push", *_PUSH, "--", remote, f"{commit}:refs/heads/{branch}")
    if done.returncode:
        raise Unreachable(
            f"{branch} could not be pushed to {remote}: {_words(done)}",
            "Give this checkout credentials that may push; on GitHub, `contents: write`.",
        )


def fetch_tip(git: Git, branch: str) -> str | None:
    """The commit that the remote's `branch` is at. None without that remote or branch."""
    remote, ref = remote_name(git), f"refs/redproof/tips/{file_name(branch).replace('.', '_')}"
    return git.find_commit(ref) if remote and fetch(git, remote, branch, ref) else None


def _words(done: "subprocess.CompletedProcess[bytes]") -> str:
    return one_line(redact(os.fsdecode(done.stderr)), 300)
