"""The quarantine file: as it is on disk, and as it counts for a run."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from subprocess import TimeoutExpired

import msgspec

from redproof.errors import BadInput
from redproof.fence import QUARANTINE_FILE
from redproof.git.command import Git
from redproof.memory.files import read_versioned
from redproof.memory.project_files import MAX_BYTES, read_file, write_file
from redproof.memory.store import Memory
from redproof.model.quarantine import FORMAT_VERSION, Quarantined, QuarantineFile
from redproof.text import decode

# Where each CI service names the branch that a pull request is for.
_BASE_VARIABLES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "CHANGE_TARGET",
)
_MERGE_QUEUE = re.compile(r"refs/heads/gh-readonly-queue/(.+)/pr-\d+-\w+")
_FETCH_SECONDS = 60


def entries(git: Git) -> tuple[Quarantined, ...]:
    """Those in the working tree, expired and uncommitted ones included. Raises BadInput."""
    data = read_file(git.root, QUARANTINE_FILE)
    return _parse(Memory.open(git).off_disk(QUARANTINE_FILE) if data is None else data, "")


def is_in_use(git: Git) -> bool:
    with suppress(BadInput):
        return bool(entries(git))
    return False


def committed_entries(git: Git, revision: str) -> tuple[Quarantined, ...]:
    return _parse(git.read(revision, QUARANTINE_FILE), f" (as committed in {revision[:10]})")


def save(git: Git, kept: Iterable[Quarantined]) -> None:
    """Sorted, so that two branches which each add an entry seldom touch the same lines."""
    file = QuarantineFile(FORMAT_VERSION, tuple(sorted(kept, key=lambda entry: entry.test)))
    write_file(git.root / QUARANTINE_FILE, msgspec.json.format(msgspec.json.encode(file)) + b"\n")


def base_branch(environ: Mapping[str, str]) -> str | None:
    """The branch that this CI run's pull request is for, if it is a pull request's."""
    queued = _MERGE_QUEUE.fullmatch(environ.get("GITHUB_REF", ""))
    names = [*map(environ.get, _BASE_VARIABLES), queued and queued[1]]
    return next((name.removeprefix("refs/heads/") for name in names if name), None)


def tip_of(git: Git, branch: str) -> str:
    """A CI checkout may hold nothing but the pull request. Then the one commit is fetched."""
    if known := git.find_commit(f"refs/remotes/origin/{branch}"):
        return known
    with suppress(TimeoutExpired):
        listed = git.attempt("ls-remote", "origin", f"refs/heads/{branch}", timeout=_FETCH_SECONDS)
        tip = os.fsdecode(listed.stdout).partition("\t")[0]
        if tip and not git.find_commit(tip):
            is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
            options = ["--no-tags", "--no-write-fetch-head", *(["--depth=1"] * is_shallow)]
            git.attempt("fetch", *options, "origin", tip, timeout=_FETCH_SECONDS)
        if tip and git.find_commit(tip):
            return tip
    raise BadInput(
        f"A pull request gets the quarantine of its base, and {branch} could not be fetched.",
        "Fetch it before this step, or name its commit with --base.",
    )


def _parse(data: bytes | None, origin: str) -> tuple[Quarantined, ...]:
    source = QUARANTINE_FILE + origin
    if len(data or b"") > MAX_BYTES:
        raise BadInput(f"{source} is larger than 1 MiB.", "Check that it is the right file.")
    if not (text := decode(data or b"")).strip():
        return ()
    try:
        return read_versioned(text.encode(), QuarantineFile, FORMAT_VERSION, source).entries
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        problem = str(error).replace("$.", "")
        raise BadInput(
            f"{source} cannot be read: {problem}.", "Correct it, or restore it from git."
        ) from None
