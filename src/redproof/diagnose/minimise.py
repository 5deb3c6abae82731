"""Cut the scenario down: the steps of a compound command, then the declared input files.

A cause proven on the cut loop must also cure the real one. So only steps that never ran, or that
only check, leave the loop. Whatever else the failure can do without is reported, and stays.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from redproof.code.hunks import split_lines
from redproof.code.paths import matches
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import boundary, minimal
from redproof.git.trees import Entry, edit_tree, list_tree, read_blobs, write_blob
from redproof.loop.symptom import refocus
from redproof.loop.world import World
from redproof.shell.checks import only_checks
from redproof.shell.steps import Step, rebuild, steps
from redproof.text import count, one_line

# These shape what later steps do, or take no time. Neither kind is worth a run.
_INSTANT = re.compile(
    r"(\w+=\S*( |$))*($|(cd|pushd|popd|export|unset|source|\.|set|shopt|eval|trap|alias|umask"
    r"|ulimit|exit|wait|nvm|conda|echo|printf|true|:|pwd|date|ls|cat|tee|which|mkdir|touch|rm|cp"
    r"|mv|ln|chmod)( |$)|\S+ (--version|-V)$)"
)
_BUILDS = re.compile(
    r"build|\bgen|codegen|compile|configure|install|sync|setup|migrat"
    r"|\b(c?make|meson|ninja|tsc|ci|g?cc|javac)\b"
)
_LIKELY = 100.0

T = TypeVar("T", str, int)

MAX_RUNS = 40
BUDGET_SHARE = 0.15
MAX_FILES_CUT_BY_LINE = 3
MAX_LINES = 100_000


def minimise(inquiry: Inquiry) -> None:
    every = steps(inquiry.red.command) or []
    if sum(map(_works, every)) > 1:
        _cut_steps(inquiry, every)
    report_needed_inputs(inquiry)


class _Line:
    """The loop's command, run with some of its steps."""

    def __init__(self, inquiry: Inquiry, every: list[Step]) -> None:
        self._inquiry, self._whole, self._every = inquiry, inquiry.red, every
        given = {step.text for step in steps(inquiry.suite.command) or every}
        self._narrowed = [step for step in every if step.text not in given][-1:]

    def world(self, kept: list[Step]) -> World:
        if kept == self._every:
            return self._whole
        return replace(self._whole, command=rebuild(self._every, kept))

    def is_red(self, kept: list[Step]) -> bool:
        if not any(map(_works, kept)):
            return False
        what = f"with {len(kept)} of {len(self._every)} steps"
        return self._inquiry.probe(self.world(kept), what, traced=True) == "red"

    def steps_that_ran(self) -> list[Step]:
        prefixes = [self._every[:end] for end in _possible_ends(self._every)]
        # Steps before the tool that reported the failure have passed: no run need show that.
        prefixes = [each for each in prefixes if any(map(self._is_named, each))] or prefixes
        _, at = boundary(
            [self._weight(each[-1]) for each in prefixes],
            lambda at: self.is_red(prefixes[at - 1]),
            self._inquiry.experiments.jobs,
        )
        return prefixes[at - 1]

    def without_idle_checks(self, ran: list[Step]) -> list[Step]:
        named = [step for step in ran if self._is_named(step)]
        checks = [step for step in ran if only_checks(step) and [step] != named]

        def keeping(some: Collection[Step]) -> list[Step]:
            return [step for step in ran if step in some or step not in checks]

        if not checks or self.is_red(keeping(())):
            return keeping(())
        needed = minimal(
            checks,
            lambda some: self.is_red(keeping(some)),
            weight=self._weight,
            jobs=self._inquiry.experiments.jobs,
        )
        return keeping(needed or checks)

    def _weight(self, step: Step) -> float:
        return _LIKELY if self._is_named(step) else 1.0

    def _is_named(self, step: Step) -> bool:
        """Whether the step calls the tool that reported the failure."""
        tools = {failure.tool for failure in self._inquiry.symptom.failures} - {"python", "node"}
        called = {word.text.rpartition("/")[2] for words in step.commands for word in words}
        return step in self._narrowed or not tools.isdisjoint(called)


def _cut_steps(inquiry: Inquiry, every: list[Step]) -> None:
    line = _Line(inquiry, every)
    kept = line.without_idle_checks(line.steps_that_ran())
    if kept != every:
        inquiry.red = line.world(kept)
        inquiry.symptom = refocus(
            inquiry.symptom, inquiry.experiments.past(inquiry.red)[-1].outcome
        )
        inquiry.learn(f"It fails without {_listed([s for s in every if s not in kept])}.")
    if not (inquiry.symptom.failures or inquiry.symptom.expect):
        return  # with a step gone, another failure could look the same
    for step in [step for step in kept if _works(step)][:-1]:
        unknown = not (only_checks(step) or _BUILDS.search(step.text))
        if unknown and line.is_red([other for other in kept if other != step]):
            inquiry.learn(
                f"It also fails without {_listed([step])}, which stays in the loop in case it "
                "generates something."
            )


def _possible_ends(every: Sequence[Step]) -> list[int]:
    """The lengths at which the line may have stopped: after work that only `&&` follows."""
    ends = [
        end
        for end in range(1, len(every))
        if _works(every[end - 1])
        and all(step.needs_previous for step in every[end:])
        and any(map(_works, every[end:]))
    ]
    return [*ends, len(every)]


def _lines(step: Step) -> list[str]:
    return [" ".join(word.text for word in words) for words in step.commands]


def _works(step: Step) -> bool:
    return not all(map(_INSTANT.match, _lines(step)))


def _listed(dropped: Sequence[Step]) -> str:
    return ", ".join(f"`{one_line(step.text, 60)}`" for step in dropped)


def report_needed_inputs(inquiry: Inquiry) -> None:
    globs, git = inquiry.experiments.settings.loop.inputs, inquiry.experiments.workspace.git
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
        self._inquiry, self._files, self._git = inquiry, files, inquiry.experiments.workspace.git
        self._cuts: dict[str, Entry | None] = {}
        self._last_run = inquiry.experiments.count + MAX_RUNS
        self._deadline = inquiry.experiments.seconds + inquiry.experiments.budget * BUDGET_SHARE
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

        jobs = self._inquiry.experiments.jobs
        found = () if is_red(()) else minimal(parts, is_red, weight=weight, jobs=jobs) or parts
        self._cuts |= cuts(found)
        return sorted(found)

    def _is_red(self, cuts: Mapping[str, Entry | None]) -> bool:
        inquiry, experiments = self._inquiry, self._inquiry.experiments
        if experiments.count >= self._last_run or experiments.seconds > self._deadline:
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
