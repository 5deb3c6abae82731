"""How likely each commit is to have broken the loop. It only orders the search."""

import posixpath
from collections.abc import Container, Sequence
from functools import cached_property

from redproof.diagnose.causes.code.blame import authors_of, tip_of
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import NEVER_RAN, Hints
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.inquiry import Inquiry
from redproof.git.trees import list_tree

WROTE_A_LINE_THAT_RAN = 30
# Among fewer suspects than this, a run costs less than asking who wrote each line.
MIN_SUSPECTS = 4
MAX_FILES_BLAMED = 12


class Suspicion:
    def __init__(self, inquiry: Inquiry, hints: Hints, held: FrozenTests | None) -> None:
        self._inquiry, self._hints, self._held = inquiry, hints, held or ()
        self._workspace = inquiry.experiments.workspace

    def of(self, line: Sequence[Revision]) -> list[float]:
        """For each step along the line."""
        weights = [
            max(map(self._of_file, revision.paths), default=NEVER_RAN / 100)
            for revision in line[1:]
        ]
        if sum(weight > NEVER_RAN for weight in weights) < MIN_SUSPECTS:
            return weights
        authors = self._authors_since(line[0])
        return [
            weight * (WROTE_A_LINE_THAT_RAN if revision.id in authors else 1)
            for weight, revision in zip(weights, line[1:], strict=True)
        ]

    def _of_file(self, path: str) -> float:
        if path in self._held:
            return NEVER_RAN / 100
        moved = None if path in self._today else self._loaded.get(posixpath.basename(path))
        return self._hints.of_file(moved or path)

    @cached_property
    def _today(self) -> Container[str]:
        return list_tree(self._workspace.git, self._inquiry.red.tree)

    @cached_property
    def _loaded(self) -> dict[str, str]:
        return {posixpath.basename(path): path for path in self._hints.red.paths}

    def _authors_since(self, start: Revision) -> set[str | None]:
        git, trace = self._workspace.git, self._hints.red
        paths = [p for p in trace.paths if trace.lines_of(p).run and p not in self._held]
        paths = [path for path in paths if path in self._today]
        paths.sort(key=lambda p: (-self._hints.of_file(p), -len(trace.lines_of(p).run)))
        tip = tip_of(git, self._inquiry.red.tree, self._workspace.head)
        return {
            None if commit == tip else commit
            for path in paths[:MAX_FILES_BLAMED]
            for commit in authors_of(git, f"{start.commit}..{tip}", path, trace.lines_of(path).run)
        }
