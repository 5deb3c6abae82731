"""Which commits wrote or removed the lines of a proven change."""

import os
import re

from redproof.code.hunks import Hunk
from redproof.diagnose.causes.code.delta import ChangedFile, Delta
from redproof.git.command import Git

_BLAMED = re.compile(r"^([0-9a-f]{40,}) \d+ \d+", re.MULTILINE)


def origins(git: Git, cured: str, red: str, head: str) -> list[str | None]:
    """The commits behind what differs between two trees. None stands for uncommitted changes."""
    tip = git.text("commit-tree", "--no-gpg-sign", "-p", head, "-m", "uncommitted", red)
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
    return _BLAMED.findall(
        git.text("blame", "--porcelain", "-w", "-M", lines, tip, "--", file.path)
    )


def _latest(git: Git, tip: str, path: str, *filters: str) -> list[str]:
    options = ("--max-count=1", "--no-show-signature", "--format=%H", *filters)
    return git.text("log", *options, tip, "--", path).split()
