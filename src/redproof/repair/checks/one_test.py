"""Whether one flaky test still demands what it did, however much else has changed since."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from redproof.config import Settings
from redproof.git.command import Git
from redproof.git.trees import changed_entries, edit_tree
from redproof.model.diagnosis import Diagnosis
from redproof.repair.checks import TEST_RULES, told
from redproof.repair.checks.steps import TestStep
from redproof.repair.checks.subject import MAX_FILES, Context, File, changed_files
from redproof.repair.failing_tests import test_files


@dataclass(frozen=True)
class _Part(File):
    """A file with only those definitions in it that have one of these names."""

    names: frozenset[str]

    @cached_property
    def steps(self) -> tuple[list[TestStep], list[TestStep]] | None:
        whole = File(self.path, self.old, self.new, self.modes).steps
        return whole and (self._ours(whole[0]), self._ours(whole[1]))

    def _ours(self, steps: list[TestStep]) -> list[TestStep]:
        return [step for step in steps if self.names.issuperset(step.titles[-1:])]


def flake_of(tests: Sequence[str], command: str) -> Diagnosis:
    """All that the rules need to know of tests that fail by chance."""
    return Diagnosis(
        status="unproven",
        loop_built=True,
        loop=command,
        command=command,
        tests=tuple(tests),
        family="chance",
    )


def weakenings(git: Git, old: str, new: str, diagnosis: Diagnosis, settings: Settings) -> list[str]:
    """One line for each way in which the test, or a helper that it names, asks less in `new`."""
    context = Context(git, old, new, diagnosis, settings)
    own = test_files(git, old, diagnosis, settings)
    changes = sorted(changed_entries(git, old, new), key=lambda change: change.new_path not in own)
    tests = [c for c in changes if c.new_path in own or context.is_test(c.new_path)][:MAX_FILES]
    files = changed_files(git, old, edit_tree(git, old, {c.new_path: c.new for c in tests})) or []
    names = _names_used(context, [step for file in files if file.steps for step in file.steps[0]])
    stems = [PurePath(path).stem for path in own]
    parts = (
        _Part(file.path, file.old, file.new, file.modes, names)
        for file in files
        # What cannot be parsed is judged whole: the test itself, or its snapshots.
        if file.path in own or (file.steps and file.new) or _is_its_data(file, stems)
    )
    return told(
        f"{p.path}: {fault}" for p in parts for rule in TEST_RULES for fault in rule(p, context)
    )


def _is_its_data(file: File, stems: Iterable[str]) -> bool:
    return not file.steps and any(stem in file.path for stem in stems)


def _names_used(context: Context, changed: list[TestStep]) -> frozenset[str]:
    """The titles of the test and of what is around and in it, and all that those mention."""
    steps = [*context.test_steps, *changed]
    names = {title for step in steps if context.is_failing(step) for title in step.titles}
    while True:
        ours = (step for step in steps if step.titles and step.titles[-1] in names)
        mentioned = {word for step in ours for word in re.findall(r"\w+", step.bare)}
        if mentioned <= names:
            return frozenset(names)
        names |= mentioned
