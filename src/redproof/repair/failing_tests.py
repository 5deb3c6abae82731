"""Find the tests that fail, and their source, however their runner spells them."""

import os
import re
from functools import partial

from redproof.code.paths import tests_among
from redproof.code.statements import statements_of
from redproof.config import Settings
from redproof.ecosystems.ids import TestId
from redproof.git.command import Git
from redproof.git.trees import list_tree
from redproof.model.diagnosis import Diagnosis
from redproof.shell.pieces import pieces
from redproof.text import decode

MAX_TEST_FILES = 20
MAX_SHOWN = 5
MAX_TEST_LINES = 150


def short_names(diagnosis: Diagnosis) -> list[str]:
    """Each failing test's own name or title, without its file, class or parameters."""
    tests = map(TestId.parse, diagnosis.tests)
    found = [name for test in tests for name in (test.name, test.function)]
    return [name for name in dict.fromkeys(found) if name]


def named_files(text: str, paths: list[str]) -> list[str]:
    """The paths that a shell line or a test's name mentions, from any folder."""
    named = {"/" + re.sub(r"^(\.\.?/)+", "", word) for word in pieces(text)}
    return [path for path in paths if f"/{path}".endswith(tuple(named))]


def test_files(git: Git, tree: str, diagnosis: Diagnosis, settings: Settings) -> list[str]:
    paths = list(list_tree(git, tree))
    is_test = tests_among(partial(git.read, tree), settings.loop.tests)
    mentioned = named_files("\n".join([*diagnosis.tests, diagnosis.loop]), paths)
    found = [path for path in mentioned if is_test(path)]
    if not found and (names := short_names(diagnosis)[:MAX_TEST_FILES]):
        patterns = [part for name in names for part in ("-e", name)]
        listing = git.attempt("grep", "-lzIFw", *patterns, tree).stdout
        holding = [os.fsdecode(line).partition(":")[2] for line in listing.split(b"\0") if line]
        found = [p for p in holding if is_test(p) or p.endswith(".rs")]
    found = found or mentioned or [path for path in paths if is_test(path)]
    return found[:MAX_TEST_FILES]


def source_of_tests(git: Git, tree: str, diagnosis: Diagnosis, settings: Settings) -> str:
    """The failing tests' names, and their source as it is in the red state."""
    if not diagnosis.tests:
        return ""
    names = short_names(diagnosis)[:MAX_SHOWN]
    sources = (
        f"{path}:\n{_excerpt(path, git.read(tree, path) or b'', names)}"
        for path in test_files(git, tree, diagnosis, settings)[:MAX_SHOWN]
    )
    return "\n".join([*diagnosis.tests, *sources])


def _excerpt(path: str, source: bytes, names: list[str]) -> str:
    """A short file whole; of a long one, the named tests."""
    lines = decode(source).split("\n")
    if len(lines) <= MAX_TEST_LINES:
        return "\n".join(lines)
    statements, spans = statements_of(path, source) or (), []
    for name in names:
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        at = next((number for number, line in enumerate(lines) if word.search(line)), None)
        if at is not None:
            around = (each.function for each in statements if at in each.lines)
            spans.append(next(filter(None, around), range(at, len(lines)))[:MAX_TEST_LINES])
    return "\n…\n".join("\n".join(lines[s.start : s.stop]) for s in dict.fromkeys(spans))
