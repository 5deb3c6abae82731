"""Which commits wrote or removed the lines of a proven change."""

import os
import re
from collections.abc import Container

from redproof.code.hunks import Hunk
from redproof.diagnose.causes.code.delta import ChangedFile, Delta
from redproof.git.command import Git

_BLAMED = re.compile(r"^([0-9a-f]{40,}) \d+ (\d+)", re.MULTILINE)


def tip_of(git: Git, red: str, head: str) -> str:
    """A commit of the red state, in the private repository."""
    return git.text("commit-tree", "--no-gpg-sign", "-p", head, "-m", "uncommitted", red)


def authors_of(git: Git, commits: str, path: str, lines: Container[int]) -> set[str]:
    """Which of a range of commits, along first parents, wrote these lines of its end."""
    blamed = git.attempt("blame", "--porcelain", "-w", "--first-parent", commits, "--", path)
    rows = _BLAMED.findall(blamed.stdout.decode(errors="replace"))
    return {commit for commit, line in rows if int(line) in lines}


def remover_of(git: Git, before: str, path: str, text: str) -> str | None:
    """The latest commit up to `before` that took this text out of a file."""
    line = max(map(str.strip, text.splitlines()), key=len, default="")[:200]
    if not line or line.encode() in (git.read(before, path) or b""):
        return None
    return next(iter(_latest(git, before, path, f"-S{line}")), None)


def origins(git: Git, cured: str, red: str, head: str) -> list[str | None]:
    """The commits behind what differs between two trees. None stands for uncommitted changes."""
    tip = tip_of(git, red, head)
    found: list[str] = []
    for file, differences in Delta(git, cured, red).files.items():
        for difference in differences:
            if difference.kind == "lines":
                found += _of_lines(git, tip, file, difference.hunks[0])
            else:
                found += _latest(git, tip, file.path)
    return [None if commit == tip else commit for commit in dict.fromkeys(found)]


def has_green_lines(delta: Delta, commit: str) -> bool:
    """Whether a commit still has the lines that a cure brings back, if it brings back any."""
    return all(
        _removed(file, hunk) in (delta.git.read(commit, file.path) or b"")
        for file, differences in delta.files.items()
        for difference in differences
        for hunk in difference.hunks
    )


def _removed(file: ChangedFile, hunk: Hunk) -> bytes:
    """The most telling of the lines that a hunk took away."""
    return max((file.green[number].strip() for number in hunk.old), key=len, default=b"")


def _of_lines(git: Git, tip: str, file: ChangedFile, hunk: Hunk) -> list[str]:
    if not hunk.new:
        text = os.fsdecode(_removed(file, hunk)[:200])
        return _latest(git, tip, file.path, f"-S{text}") if text else []
    lines = f"-L{hunk.new.start + 1},{hunk.new.stop}"
    blamed = git.text("blame", "--porcelain", "-w", "-M", lines, tip, "--", file.path)
    return [commit for commit, _ in _BLAMED.findall(blamed)]


def _latest(git: Git, tip: str, path: str, *filters: str) -> list[str]:
    options = ("--max-count=1", "--no-show-signature", "--format=%H", *filters)
    return git.text("log", *options, tip, "--", path).split()
