"""What the rules look at: each changed file, and what is known of the failure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from redproof.code.hunks import Hunk, hunks_between
from redproof.code.paths import is_source, is_test, tests_among
from redproof.config import Settings
from redproof.git.command import Git
from redproof.git.patches import DoesNotApply, apply_diff
from redproof.git.trees import GITLINK, Entry, changed_entries, list_tree, read_blobs
from redproof.model.diagnosis import Diagnosis
from redproof.repair.checks.steps import TestStep, steps_of
from redproof.repair.failing_tests import named_files, short_names, test_files
from redproof.text import decode

MAX_FILES = 2000
MAX_FILE_BYTES = 4 << 20


@dataclass(frozen=True)
class File:
    """A rename is a deletion and an addition."""

    path: str
    old: bytes | None
    new: bytes | None
    modes: tuple[str | None, str | None]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_oversized(self) -> bool:
        return max(len(self.old or b""), len(self.new or b"")) > MAX_FILE_BYTES

    @cached_property
    def before(self) -> str:
        return "" if self.is_oversized else decode(self.old or b"")

    @cached_property
    def after(self) -> str:
        return "" if self.is_oversized else decode(self.new or b"")

    @cached_property
    def added(self) -> list[str]:
        """The lines that the old file has nowhere, spacing aside."""
        known = set(squeezed(self.before))
        return [line for line in self.after.splitlines() if "".join(line.split()) not in known]

    @cached_property
    def steps(self) -> tuple[list[TestStep], list[TestStep]] | None:
        """Both sides, or None if either cannot be parsed."""
        old, new = steps_of(self.path, self.before), steps_of(self.path, self.after)
        return None if old is None or new is None else (old, new)

    @cached_property
    def hunks(self) -> list[Hunk]:
        """Between the two lists of `steps`."""
        return hunks_between(*self.steps) if self.steps else []


def squeezed(text: str) -> list[str]:
    return ["".join(line.split()) for line in text.splitlines() if line.strip()]


def changed_files(git: Git, old_tree: str, new_tree: str) -> list[File] | None:
    changes = changed_entries(git, old_tree, new_tree)
    if len(changes) > MAX_FILES:
        return None
    entries = [entry for change in changes for entry in (change.old, change.new) if entry]
    blobs = read_blobs(git, (entry.oid for entry in entries if entry.mode != GITLINK))

    def content(entry: Entry | None) -> bytes | None:
        return blobs.get(entry.oid, entry.oid.encode()) if entry else None

    return [
        File(
            change.new_path,
            content(change.old),
            content(change.new),
            (change.old.mode if change.old else None, change.new.mode if change.new else None),
        )
        for change in changes
    ]


@dataclass(frozen=True)
class Context:
    git: Git
    red_tree: str
    patched_tree: str
    diagnosis: Diagnosis
    settings: Settings

    @cached_property
    def is_test(self) -> Callable[[str], bool]:
        """By the red state, so that no patch can make a test of source, or source of a test."""

        def read(path: str) -> bytes | None:
            return self.git.read(self.red_tree, path) or self.git.read(self.patched_tree, path)

        runs = named_files("\n".join([*self.diagnosis.tests, self.shell_lines]), self.paths)
        by_content = tests_among(read, self.settings.loop.tests)
        return lambda path: by_content(path) or (path in runs and is_test(path))

    def is_source(self, path: str) -> bool:
        return is_source(path, self.is_test)

    def read(self, path: str) -> str:
        return decode((self.git.read(self.red_tree, path) or b"")[:MAX_FILE_BYTES])

    @cached_property
    def paths(self) -> list[str]:
        return list(list_tree(self.git, self.red_tree))

    @cached_property
    def shell_lines(self) -> str:
        loop, diagnosis = self.settings.loop, self.diagnosis
        given = (diagnosis.loop, diagnosis.command, loop.setup, loop.build)
        return "\n".join(filter(None, [*given, self.settings.verify.suite]))

    def is_failing(self, step: TestStep) -> bool:
        """Whether `step` is inside a test that fails. If none is named, any may be the one."""
        names = short_names(self.diagnosis)
        return not names or any(
            name == title or name.endswith(f" {title}") for name in names for title in step.titles
        )

    @cached_property
    def test_steps(self) -> list[TestStep]:
        """The failing tests' statements, and the tables that they may draw on."""
        found = []
        for path in test_files(self.git, self.red_tree, self.diagnosis, self.settings):
            steps = steps_of(path, self.read(path)) or []
            own = [step for step in steps if self.is_failing(step)]
            found += [*own, *(s for s in steps if not s.titles)] if own else steps
        return found

    @cached_property
    def cured(self) -> dict[str, bytes | None]:
        """The files as they are once the proven cause is undone, where that is no cheat."""
        patch = self.diagnosis.patch if self.diagnosis.status == "proven" else None
        try:
            tree = apply_diff(self.git, self.red_tree, patch) if patch else self.red_tree
        except DoesNotApply:
            return {}
        files = changed_files(self.git, self.red_tree, tree)
        cured = {file.path: file.new for file in files or ()}
        if self.diagnosis.mechanism == "fixer" or all(map(self.is_test, cured)):
            return cured
        return {path: content for path, content in cured.items() if not self.is_test(path)}
