"""Apply proven patches to the user's working tree, for `diagnose --apply`."""

import os
from dataclasses import dataclass
from pathlib import Path

from redproof.chain.next_steps import Here
from redproof.code.patch import Unusable, apply_patch
from redproof.fence import Fence, changes_embedded_settings
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.redact import redact
from redproof.report.incident import NextStep
from redproof.text import one_line

_UNDO = "applied.patch"


@dataclass(frozen=True)
class Application:
    files: tuple[str, ...] = ()  # those that were changed
    problem: str | None = None  # why none was
    next_steps: tuple[NextStep, ...] = ()


def apply_proven(git: Git, cwd: Path, found: Diagnosis) -> Application:
    """All the run's patches or none. The index and the branch stay as they are."""
    proven = [each for each in (found, *found.others) if each.status == "proven" and each.patch]
    if not proven:
        return Application(problem="no proven cause has a patch")
    patch = "".join(each.patch or "" for each in proven)
    is_uncommitted = any(each.uncommitted for each in proven)
    if is_uncommitted and redact(patch) != patch:
        return Application(problem="it would undo work that holds a secret, and has no other copy")
    try:
        changes = apply_patch(git.root, patch).changes
    except Unusable as problem:
        return Application(problem=f"the patch {problem}")
    fence = Fence.load(git, "HEAD")
    for change in changes:
        is_ours = change.path == "pyproject.toml" and changes_embedded_settings(
            change.old, change.new
        )
        if fence.protects("redproof.toml" if is_ours else change.path):
            return Application(problem=f"{change.path} is on the self-modification list")
    data, memory = patch.encode(errors="surrogateescape"), Memory.open(git)
    if (done := git.attempt("apply", "--check", stdin=data)).returncode:
        said = one_line(os.fsdecode(done.stderr))
        return Application(problem=f"your files have changed since they were diagnosed ({said})")
    memory.write_state(_UNDO, data)  # first: the lines that it takes out may be in no commit
    git.run("apply", "--whitespace=nowarn", stdin=data)
    files, here = tuple(change.path for change in changes), Here(git.root, cwd)
    saved = os.path.relpath(memory.private / _UNDO, git.root.resolve())
    undo = ("To take it back:", here.git("apply", "--reverse", saved))
    steps = (undo,) if is_uncommitted else (_commit(here, proven, files), undo)
    return Application(files, None, steps)


def _commit(here: Here, proven: list[Diagnosis], files: tuple[str, ...]) -> NextStep:
    culprits = " and ".join(dict.fromkeys(each.commit[:7] for each in proven if each.commit))
    subject = f"Undo the break in {culprits}" if culprits else "Apply the proven fix"
    lines = here.git("add", "--", *files), here.git("commit", "--message", subject, "--", *files)
    return "If you agree with it, commit those files:", " &&\n".join(lines)
