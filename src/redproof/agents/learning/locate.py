"""Find where git shows an armed fix, so that the agent's command learns that very fix."""

import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redproof.agents.armed import ArmedFix
from redproof.agents.learning.fix_diff import changed_files
from redproof.agents.scoring import DEFAULT_THRESHOLDS
from redproof.agents.shape.signature import signature, similarity
from redproof.errors import RedproofError
from redproof.git.command import Git
from redproof.text import decode

_COMMITS = 3
_GIT_SECONDS = 1


def locate(root: str, fix: ArmedFix) -> tuple[str, int] | None:
    """A command that prints a diff with the fix in it, and its line there: edits may have moved it.

    There is none for a fix to code that was never committed, which git shows as all new.
    """
    path, git = str(Path(root, fix.file_path)), Git(Path(root))
    with suppress(RedproofError, subprocess.TimeoutExpired, OSError, ValueError):
        for words in _commands(git, path):
            if not (diff := decode(git.attempt(*words, timeout=_GIT_SECONDS).stdout)):
                continue
            found = [file.detected() for file in changed_files(git.root, diff)]
            changes = (change for each in found for change in each.fixes + each.doubtful)
            ranked = (
                (similarity(signature(c), fix.shape), -abs(c.line - fix.line), c.line)
                for c in changes
            )
            score, _, line = max(ranked, default=(0, 0, 0))
            if score >= DEFAULT_THRESHOLDS[0]:
                return shlex.join(["git", *words]), line
    return None


def _commands(git: Git, path: str) -> Iterator[list[str]]:
    yield ["diff", "--no-color", "--no-ext-diff", "HEAD", "--", path]
    log = git.attempt("log", f"-{_COMMITS}", "--format=%h", "--", path, timeout=_GIT_SECONDS)
    for commit in log.stdout.decode().split():
        yield ["show", "--no-color", "--format=", commit, "--", path]
