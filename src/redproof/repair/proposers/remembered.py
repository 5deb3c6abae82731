"""Make again the fix that was verified for this cause before."""

from dataclasses import dataclass
from functools import partial

from redproof.code.paths import is_source, tests_among
from redproof.code.reapply import file_diffs, replay
from redproof.git.patches import diff_between
from redproof.repair.proposers.base import Declined, Proposal, Task


@dataclass(frozen=True)
class Remembered:
    incident_id: str
    diff: str | None
    test_globs: tuple[str, ...] = ()
    kind: str = "remembered"
    model: None = None

    def propose(self, task: Task) -> Proposal | Declined:
        if self.diff is None:
            return Declined(f"{self.incident_id} keeps no diff that can be read")
        diffs = file_diffs(self.diff)
        is_test = tests_among(partial(task.git.read, task.red_tree), self.test_globs)
        # The tests and release notes that came with a fix belong to that occasion.
        source = [diff for diff in diffs if is_source(diff.path, is_test)]
        tree = replay(task.git, task.red_tree, source or diffs)
        if tree is None or tree == task.red_tree:
            return Declined(f"the fix from {self.incident_id} has no place in today's files")
        diff = diff_between(task.git, task.red_tree, tree)
        return Proposal(diff, f"The fix remembered from {self.incident_id}")
