"""Which of the declared input files, and which of their lines, the failure needs.

The answer is only reported. The red state keeps all of them, so that patches and line numbers
fit the user's own files.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import TypeVar

from redproof.code.hunks import split_lines
from redproof.code.paths import matches
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.git.trees import Entry, edit_tree, list_tree, read_blobs, write_blob
from redproof.text import count, one_line

T = TypeVar("T", str, int)

MAX_RUNS = 40
BUDGET_SHARE = 0.15
MAX_FILES_CUT_BY_LINE = 3
MAX_LINES = 100_000


def report_needed_inputs(inquiry: Inquiry) -> None:
    globs, git = inquiry.trials.settings.loop.inputs, inquiry.trials.lab.git
    if not globs:
        return
    files = {
        path: entry
        for path, entry in list_tree(git, inquiry.red.tree).items()
        if matches(path, globs) and entry.mode.startswith("100")
    }
    if not files:
        inquiry.learn("No file matches `inputs` under [loop].")
        return
    cutter = _Cutter(inquiry, files)
    needed = cutter.files()
    if not needed:
        inquiry.learn(f"It fails with none of the {count(len(files), 'declared input')}.")
        return
    by_line = len(needed) <= MAX_FILES_CUT_BY_LINE
    parts = [path + (_spans(cutter.lines(path)) if by_line else "") for path in needed]
    listed = one_line("; ".join(parts), 400)
    ending = " Cutting stopped early, so less may do." if cutter.stopped else ""
    inquiry.learn(f"Of {count(len(files), 'declared input')}, it needs only {listed}.{ending}")


class _Cutter:
    def __init__(self, inquiry: Inquiry, files: Mapping[str, Entry]) -> None:
        self._inquiry, self._files, self._git = inquiry, files, inquiry.trials.lab.git
        self._cuts: dict[str, Entry | None] = {}
        self._last_run = inquiry.trials.count + MAX_RUNS
        self._deadline = inquiry.trials.seconds + inquiry.trials.budget * BUDGET_SHARE
        self.stopped = False

    def files(self) -> list[str]:
        def cuts(kept: Collection[str]) -> dict[str, Entry | None]:
            return {path: None for path in self._files if path not in kept}

        printed = self._inquiry.symptom.red.text
        named = [path for path in self._files if path.rpartition("/")[2] in printed]
        return self._needed(list(self._files), cuts, lambda path: 20 if path in named else 1)

    def lines(self, path: str) -> list[int] | None:
        """The lines needed, from 0. None if the file could not be cut."""
        entry = self._files[path]
        data = read_blobs(self._git, [entry.oid])[entry.oid]
        lines = split_lines(data)
        if b"\0" in data or not 1 < len(lines) <= MAX_LINES:
            return None

        def cuts(kept: Collection[int]) -> dict[str, Entry | None]:
            content = b"".join(lines[number] for number in sorted(kept))
            return {path: Entry(entry.mode, write_blob(self._git, content))}

        needed = self._needed(range(len(lines)), cuts, lambda _: 1)
        return needed if len(needed) < len(lines) else None

    def _needed(
        self,
        parts: Sequence[T],
        cuts: Callable[[Collection[T]], dict[str, Entry | None]],
        weight: Callable[[T], float],
    ) -> list[T]:
        def is_red(kept: Collection[T]) -> bool:
            return len(kept) == len(parts) or self._is_red(cuts(kept))

        jobs = self._inquiry.trials.jobs
        found = () if is_red(()) else minimal(parts, is_red, weight=weight, jobs=jobs) or parts
        self._cuts |= cuts(found)
        return sorted(found)

    def _is_red(self, cuts: Mapping[str, Entry | None]) -> bool:
        inquiry, trials = self._inquiry, self._inquiry.trials
        if trials.count >= self._last_run or trials.seconds > self._deadline:
            self.stopped = True
            return False
        tree = edit_tree(self._git, inquiry.red.tree, {**self._cuts, **cuts})
        return inquiry.probe(inquiry.with_tree(tree), "with less input") == "red"


def _spans(numbers: Sequence[int] | None) -> str:
    if not numbers:
        return "" if numbers is None else " (even empty)"
    runs = [list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    spans = [f"{run[0][1] + 1}" + (f"-{run[-1][1] + 1}" if run[1:] else "") for run in runs]
    return f" ({'lines' if numbers[1:] else 'line'} {', '.join(spans)})"
