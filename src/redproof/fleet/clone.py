"""A worker's clone of a repository. It is a cache: all that counts is on the remote."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redproof.errors import BadInput
from redproof.fleet.repositories import Repository
from redproof.git.command import Git
from redproof.loop.scratch import remove
from redproof.memory.files import file_name, lock
from redproof.memory.remote import Unreachable, fetch
from redproof.memory.store import Memory
from redproof.redact import redact
from redproof.text import one_line

ANSWER_SECONDS = 30.0  # a server that hangs must not keep one of the worker's places for long


@contextmanager
def current_clone(home: Path, repository: Repository) -> Iterator[Git]:
    """At the tip of the watched branch. Raises `Busy` if another worker here is using it."""
    folder = home / file_name(repository.name)
    git, at_rest = Git(folder / "clone"), folder / "at-rest"
    with lock(folder / "lock", 0, f"the clone of {repository.name}"):
        # A beat that was killed leaves git's locks, and state that it never sent.
        is_sound = at_rest.exists() and at_rest.read_bytes() == os.fsencode(repository.url)
        at_rest.unlink(missing_ok=True)
        if not (is_sound and (git.root / ".git/HEAD").exists()):
            _start_afresh(git, repository.url)
        try:
            _move_to_tip(git, repository)
            yield git
        except (BadInput, Unreachable):  # these may last, and a new clone each time is costly
            _forget_state(git)
            at_rest.write_bytes(os.fsencode(repository.url))
            raise
        at_rest.write_bytes(os.fsencode(repository.url))


def tidy(git: Git) -> None:
    """Nobody else runs git here, and each fetch of the state leaves loose objects."""
    git.attempt("-c", "gc.auto=2000", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")


def _start_afresh(git: Git, url: str) -> None:
    remove(git.root)
    git.root.mkdir()
    git.run("init", "--quiet", "--template=")
    git.run("remote", "add", "--", "origin", url)


def _forget_state(git: Git) -> None:
    """Another worker will redo what was not sent, so sending it later would record it twice."""
    remove(Memory.open(git).private)
    remove(git.root / ".harness")
    git.attempt("checkout", "--quiet", "HEAD", "--", ".harness")
    fixes = git.run("for-each-ref", "--format=delete %(refname)", "refs/heads/redproof/")
    git.run("update-ref", "--stdin", stdin=fixes)


def _move_to_tip(git: Git, repository: Repository) -> None:
    default, tips = _listing(git, repository)
    branch = repository.branch or default
    tip = tips.get(f"refs/heads/{branch}" if repository.branch else "HEAD")
    if not branch or not tip:
        raise BadInput(
            f"{repository.url} has no branch {repository.branch or 'that is its default'}.",
            "Push it, or correct `branch` in the fleet file.",
        )
    here = git.attempt("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").stdout
    if os.fsdecode(here).split() == [tip, f"refs/heads/{branch}"]:
        return
    for name in filter(None, {branch, default}):
        fetch(git, "origin", name, f"refs/remotes/origin/{name}")
    if default:  # the fence guards the branch that this names
        git.run("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}")
    git.attempt("fetch", "--quiet", "--force", "origin", "refs/tags/*:refs/tags/*")
    git.run("checkout", "--quiet", "--force", "-B", branch, f"refs/remotes/origin/{branch}")
    if (git.root / ".gitmodules").exists():
        # One that this token cannot read must not cost the report, which needs none of them.
        git.attempt("submodule", "--quiet", "update", "--init", "--recursive")


def _listing(git: Git, repository: Repository) -> tuple[str | None, dict[str, str]]:
    wanted = [f"refs/heads/{repository.branch}"] if repository.branch else []
    try:
        done = git.attempt(
            "ls-remote", "--symref", "origin", "HEAD", *wanted, timeout=ANSWER_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unreachable(f"{repository.url} did not answer.", "Check the server.") from None
    if done.returncode:
        said = one_line(redact(os.fsdecode(done.stderr)).partition("\n")[0]).rstrip(".")
        raise Unreachable(f"git cannot read {repository.url}: {said}.", "Check `url` and token.")
    default, tips = None, {}
    for value, _, ref in (line.partition("\t") for line in os.fsdecode(done.stdout).splitlines()):
        if not value.startswith("ref: "):
            tips[ref] = value
        elif ref == "HEAD":
            default = value.removeprefix("ref: refs/heads/")
    return default, tips
