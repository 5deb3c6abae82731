"""Find the files of the tests that fail, however their runner spells them."""

import os
import re

from redproof.code.paths import is_test
from redproof.config import Settings
from redproof.git import Git
from redproof.loop.project import words
from redproof.loop.trees import list_tree
from redproof.model.diagnosis import Diagnosis

MAX_TEST_FILES = 20


def short_names(diagnosis: Diagnosis) -> list[str]:
    """Each failing test's own name or title, without its file, class or parameters."""
    found = []
    for test in diagnosis.tests:
        plain = re.sub(r"\[.*\]$|\(\)$| \([\w.]+\)$", "", test)
        last = re.split(r"::| [>›] ", plain)[-1].strip()
        found += [last] if " " in last else [last, re.split(r"[.#]", last.partition("/")[0])[-1]]
    return [name for name in dict.fromkeys(found) if name]


def named_files(text: str, paths: list[str]) -> list[str]:
    """The paths that a shell line or a test's name mentions, from any folder."""
    named = {"/" + re.sub(r"^(\.\.?/)+", "", word) for word in words(text)}
    return [path for path in paths if f"/{path}".endswith(tuple(named))]


def test_files(git: Git, tree: str, diagnosis: Diagnosis, settings: Settings) -> list[str]:
    paths = list(list_tree(git, tree))
    mentioned = named_files("\n".join([*diagnosis.tests, diagnosis.loop]), paths)
    found = [path for path in mentioned if is_test(path, settings.loop.tests)]
    if not found and (names := short_names(diagnosis)[:MAX_TEST_FILES]):
        patterns = [part for name in names for part in ("-e", name)]
        listing = git.attempt("grep", "-lzIFw", *patterns, tree).stdout
        holding = [os.fsdecode(line).partition(":")[2] for line in listing.split(b"\0") if line]
        found = [p for p in holding if is_test(p, settings.loop.tests) or p.endswith(".rs")]
    found = found or mentioned or [path for path in paths if is_test(path, settings.loop.tests)]
    return found[:MAX_TEST_FILES]
