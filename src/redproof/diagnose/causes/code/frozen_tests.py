"""Which files are the test, and so stay at their red version while the source goes back."""

import posixpath
import re
from dataclasses import dataclass
from itertools import pairwise

from redproof.code.paths import is_test, tests_among
from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.ids import file_of
from redproof.git.command import Git
from redproof.git.trees import changed_entries, edit_tree
from redproof.shell.steps import steps

INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|tsx|deno|bun|(ba|da|z)?sh|ruby|perl|php|lua")


@dataclass(frozen=True)
class FrozenTests:
    globs: tuple[str, ...]
    scripts: frozenset[str]  # what the loop runs directly: its check, whatever it is called
    source: frozenset[str]  # named like tests, and not

    @classmethod
    def of(cls, inquiry: Inquiry) -> "FrozenTests":
        folder = inquiry.experiments.workspace.subfolder
        named = map(file_of, inquiry.symptom.tests)
        python_tests = [path for path in named if re.search(r"(test|check)[^/]*\.py$", path)]
        scripts = [*_scripts(inquiry.red.command), *python_tests]
        paths = frozenset(posixpath.normpath(posixpath.join(folder, path)) for path in scripts)
        return cls(inquiry.experiments.settings.loop.tests, paths, _only_named_tests(inquiry))

    def is_test(self, path: str) -> bool:
        return is_test(path, self.globs) and path not in self.source

    def __contains__(self, path: str) -> bool:
        return path in self.scripts or self.is_test(path)

    def over(self, git: Git, tree: str, red: str) -> str:
        """`tree` with the tests of `red`."""
        changes = changed_entries(git, tree, red)
        return edit_tree(git, tree, {c.new_path: c.new for c in changes if c.new_path in self})


def _only_named_tests(inquiry: Inquiry) -> frozenset[str]:
    """A `tests.py` holds a Django app's tests, but in a library it may be anything."""
    git, tree = inquiry.experiments.workspace.git, inquiry.red.tree
    loaded = inquiry.trace_of(inquiry.red).imported
    named = [path for path in loaded if path.endswith("/tests.py")]
    holds_tests = tests_among(lambda path: git.read(tree, path))
    return frozenset(path for path in named if not holds_tests(path))


def _scripts(command: str) -> list[str]:
    found = []
    for step in steps(command) or ():
        for words in step.commands:
            texts = [w.text for w in words if not w.text.startswith("-") and "=" not in w.text]
            found += texts[:1]
            found += [
                script
                for program, script in pairwise(texts)
                if INTERPRETER.fullmatch(posixpath.basename(program))
            ]
    return found
