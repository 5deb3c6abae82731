"""How a job's steps have changed since it last passed."""

import re
from collections.abc import Callable
from itertools import pairwise

from redproof.git.command import Git
from redproof.model.diagnosis import Evidence
from redproof.model.replay import Edit
from redproof.replay.plan import Plan
from redproof.text import cut, decode

MAX_COMMITS = 10  # that touch the file, among which the one is sought

_WORD = re.compile(r"[\w.-]+")


def edit_since(
    git: Git, good: str, red: str, path: str, plan_at: Callable[[str], Plan | None]
) -> Edit | None:
    """None if they are the same, or if either end has no plan."""
    touching = git.text("rev-list", "--reverse", f"{good}..{red}", "--", path).split()
    if not (touching and (before := plan_at(good)) and (now := plan_at(red))):
        return None
    if before.command == now.command:
        return None
    changing = [
        commit
        for commit in touching[-MAX_COMMITS:]
        for older, newer in pairwise(map(plan_at, (f"{commit}~", commit)))
        if (older and older.command) != (newer and newer.command)
    ]
    is_one = len(changing) == 1 and len(touching) <= MAX_COMMITS
    old, new = (decode(git.read(commit, path) or b"").splitlines() for commit in (good, red))
    words = set(_WORD.findall(now.command)) - set(_WORD.findall(before.command))
    added = (
        Evidence(path, number, number, cut(line, 400))
        for number, line in enumerate(new, 1)
        if line not in old and not words.isdisjoint(_WORD.findall(line))
    )
    return Edit(
        path=path,
        command=before.command,
        without_installs=before.without_installs,
        commit=changing[0] if is_one else None,
        evidence=next(added, None),
    )
