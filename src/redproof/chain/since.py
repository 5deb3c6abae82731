"""What has become of a failure, or of its fix, in later commits. Nothing is run or written."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from redproof.chain import records
from redproof.code.reapply import file_diffs
from redproof.git.command import Git
from redproof.memory.origins import origin_of
from redproof.memory.progress import Progress
from redproof.memory.store import Memory
from redproof.model.incident import Incident

MAX_COMMITS = 50  # that touch a patch's files


@dataclass(frozen=True)
class Since:
    """`red` and `green` come from a run. The others say what happened to the patch's lines."""

    state: Literal["unknown", "red", "green", "patched", "rewritten"] = "unknown"
    commit: str | None = None  # that turned it green, made the patch's change, or rewrote its lines
    patch_applies: bool = True  # to HEAD

    @property
    def is_over(self) -> bool:
        """Whether the failure is gone, or its lines are."""
        return self.state in ("green", "patched", "rewritten")

    @property
    def told(self) -> str:
        name = f"`{(self.commit or '')[:10]}`"
        if self.state == "green":
            cure = f"{name} cured it" if self.commit else "no commit was needed for that"
            return f"The loop has gone green, and {cure}."
        if self.state == "red":
            return f"Since then {name} made the patch's change, but the loop is red today."
        did = "made the patch's change" if self.state == "patched" else "rewrote the patch's lines"
        return f"Since then {name} {did}. The loop was not seen to pass."


UNKNOWN = Since()


def since_stop(git: Git, memory: Memory, incident: Incident, chain: Progress | None) -> Since:
    recheck = origin_of(memory, incident.id).recheck
    if recheck and recheck.verdict == "green" and holds(git, recheck.at):
        return Since("green", recheck.cured_by, patch_applies=False)
    chain = chain or Progress(
        incident=incident, diagnosis=records.diagnosis_of(incident, memory.read_diff(incident))
    )
    start = chain.red.commit if chain.red else incident.red_commit
    found = _fate_of(git, chain.patch, start) if chain.patch and start else Since()
    head = git.find_commit("HEAD")
    was_seen_on_head = start == head and not (chain.red and chain.red.dirty)
    is_red = recheck and (recheck.at, recheck.verdict) == (head, "red")
    if is_red or (was_seen_on_head and incident.loop_built):
        return Since("red", found.commit if found.state == "patched" else None, found.patch_applies)
    return found


def is_merged(git: Git, chain: Progress) -> bool:
    """Whether HEAD's history took a delivered fix: merged, squashed, rebased or applied."""
    tip = chain.tip or (chain.branch and f"refs/heads/{chain.branch}")
    if tip and holds(git, tip):
        return True
    red, patch = chain.red, chain.patch
    return bool(red and patch and _taken_in(git, patch, red.commit))


def holds(git: Git, commit: str) -> bool:
    """Whether it is HEAD or in HEAD's history."""
    return git.succeeds("merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD")


def _fate_of(git: Git, patch: str, start: str) -> Since:
    later = _touching(git, patch, start)
    applies = partial(_applies, git, patch)
    if not later or applies(later[-1]):
        return Since()
    if taken := _taken_in(git, patch, start):
        return Since("patched", taken, patch_applies=False)
    if not applies(start):  # its lines were not committed
        return Since()
    first = next(commit for commit in later if not applies(commit))
    return Since("rewritten", first, patch_applies=False)


def _taken_in(git: Git, patch: str, start: str) -> str | None:
    has_it = partial(_applies, git, patch, reverse=True)
    later = _touching(git, patch, start)
    return next((commit for commit in later if has_it(commit) and not has_it(f"{commit}^")), None)


def _touching(git: Git, patch: str, start: str) -> list[str]:
    """The commits from `start` to HEAD that change the patch's files, oldest first."""
    paths, commit = _paths(patch), git.find_commit(start)
    if not (paths and commit and holds(git, commit)):
        return []
    options = ("--first-parent", "--reverse", f"--max-count={MAX_COMMITS}")
    listed = git.attempt("rev-list", *options, f"{commit}..HEAD", "--", *paths)
    return listed.stdout.decode().split()


def _applies(git: Git, patch: str, commit: str, *, reverse: bool = False) -> bool:
    files = git.attempt("ls-tree", "-z", "--full-tree", commit, "--", *_paths(patch)).stdout
    with tempfile.TemporaryDirectory(prefix="redproof-index-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        git.attempt(*plain, "update-index", "-z", "--index-info", stdin=files, env=env)
        options = ("--cached", "--check", "--whitespace=nowarn", *["--reverse"] * reverse)
        data = patch.encode(errors="surrogateescape")
        return git.attempt(*plain, "apply", *options, stdin=data, env=env).returncode == 0


def _paths(patch: str) -> list[str]:
    return [diff.path for diff in file_diffs(patch) if diff.path and "\0" not in diff.path]
