"""Where a review command runs: a copy of the project, without what redproof wrote about it.

A reviewer may be a coding agent, which reads what lies about and edits what it dislikes.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redproof.git.command import Git
from redproof.loop.checkout import Checkout
from redproof.loop.scratch import remove
from redproof.loop.snapshot import take_snapshot
from redproof.repair.red_state import private_repository

_MEMORY = ".harness"
_BESIDE = re.compile(r"(?<![\w./])\.\./[\w-][\w.-]*")


@contextmanager
def desk(root: Path, line: str) -> Iterator[tuple[Path, Path]]:
    """The copy, for the shell line `line`, and a folder for the caller's own files."""
    user = Git(root)
    head = user.commit("HEAD")
    with private_repository(user, head) as private:
        snapshot, folder = take_snapshot(user, private, head), private.root.parent
        copy = folder / "beside" / (root.name or "project")
        Checkout(private, copy, folder / "index").switch(snapshot.tree, head)
        remove(copy / _MEMORY)
        # Ignored files hold what the command needs to start: its packages, its keys, or itself.
        lent = [name for name in snapshot.ignored if name.partition("/")[0] != _MEMORY]
        kept_there = (f"{_MEMORY}/{path.name}" for path in (root / _MEMORY).glob("*"))
        for name in (*lent, *(name for name in kept_there if name in line), *_BESIDE.findall(line)):
            link = copy / name
            if link.name != "__pycache__" and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(root / name)
        yield copy, folder
