"""The commit that a job tested, with its history. Fetching moves no branch, tag or file."""

import re
from collections.abc import Sequence
from itertools import pairwise

from redproof.errors import BadInput
from redproof.forge.address import parse_remote
from redproof.forge.base import Run
from redproof.git.command import Git
from redproof.git.trees import merged_tree
from redproof.memory.remote import deepen, fetch_objects, remote_name
from redproof.model.request import Watcher

_ASKS_FOR_HEAD = re.compile(r"git(\.exe\"?)? log -1 --format='?%H'?$")
_COMMIT = re.compile(r"'?([0-9a-f]{40,64})'?")
_MERGE = re.compile(r"HEAD is now at \w+ Merge ([0-9a-f]{40,64}) into ([0-9a-f]{40,64})$")
_PROPOSAL = re.compile(
    r"\brefs/(?:remotes/)?((?:pull|merge-requests)/\d{1,9})/(merge|head|train)\b"
)
_ONE_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "redproof"), ("EMAIL", "redproof@localhost"))
}


def proposal_ref(run: Run, lines: Sequence[str]) -> str | None:
    """The ref of the pull or merge request that the run tested."""
    found = (_PROPOSAL.search(line) for line in (run.branch, *lines[:500]))
    return next((f"refs/{each[1]}/{each[2]}" for each in found if each), None)


class Commits:
    def __init__(self, git: Git, repository: str, watcher: Watcher) -> None:
        self._git, self._repository, self._watcher = git, repository, watcher
        self._remote = _remote_of(git, repository)
        self._tried: set[str] = set()
        self._problem = ""

    def tested(self, run: Run, lines: Sequence[str]) -> tuple[str, str]:
        """The commit, and how it differs from the job's. `lines` end before the job's own steps."""
        ref = proposal_ref(run, lines) if run.proposed else None
        refs = [ref, f"{ref.rpartition('/')[0]}/head"] if ref else []
        refs += [f"refs/heads/{run.branch}"] if run.branch else []
        after = (_COMMIT.fullmatch(b) for a, b in pairwise(lines) if _ASKS_FOR_HEAD.search(a))
        logged = next((found[1] for found in after if found), None)
        if logged and self._get(logged, refs):
            return logged, ""
        if not (run.commit and self._get(run.commit, refs)):
            raise BadInput(
                f"This clone lacks the run's commit {run.commit[:10]}, "
                + (f"and fetching it failed: {self._problem}" if self._remote else "and a remote."),
                f"Run this in a clone of {self._repository} from which `git fetch` works.",
            )
        head = self._git.commit(run.commit)
        merge = next(filter(None, map(_MERGE.search, lines)), None)
        if merge and merge[1] == head and self._get(merge[2], ["HEAD"]):
            if again := self._merged(merge[2], head):
                return again, ""
        elif not (logged or merge):
            return head, ""
        return head, "the commit that the job checked out cannot be had, so the run's own is used"

    def deepen(self, commit: str) -> None:
        deepen(self._git, self._remote, commit, self._watcher)

    def _get(self, commit: str, refs: Sequence[str]) -> bool:
        """Not every server gives a commit by its id."""
        for name in (commit, *refs):
            if self._remote and name not in self._tried and not self._git.find_commit(commit):
                self._tried.add(name)
                self._watcher.trying(f"fetching {name} from {self._remote}")
                problem = fetch_objects(self._git, self._remote, name)
                self._problem = self._problem or problem
        return bool(self._git.find_commit(commit))

    def _merged(self, base: str, head: str) -> str | None:
        """The forge drops its merge commit when either side moves on. This one is the same."""
        for side in (base, head):
            self.deepen(side)
        if (tree := merged_tree(self._git, base, head)) is None:
            return None
        when = self._git.text("log", "-1", "--format=%cI", head)
        env = _ONE_AUTHOR | {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
        words = ("--no-gpg-sign", "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
        return self._git.text("commit-tree", *words, tree, env=env)


def _remote_of(git: Git, repository: str) -> str | None:
    """In a fork's clone, that is seldom `origin`."""
    for name in git.text("remote").split():
        remote = parse_remote(git.text("remote", "get-url", "--", name))
        if remote and f"/{remote.path.lower()}".endswith(f"/{repository.lower()}"):
            return name
    return remote_name(git)
