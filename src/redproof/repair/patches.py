"""Go between diffs and trees, in a private repository."""

import tempfile
from pathlib import Path

from redproof.git import Git
from redproof.redact import MASK
from redproof.text import one_line


class DoesNotApply(Exception):
    """The message is git's complaint."""


def apply_diff(git: Git, tree: str, diff: str, *options: str) -> str:
    """`tree` with `diff` applied. git refuses paths that leave the tree or pass through a link."""
    data = diff.encode(errors="surrogateescape")
    data += b"" if data.endswith(b"\n") else b"\n"
    with tempfile.TemporaryDirectory(prefix="redproof-index-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run("read-tree", tree, env=env)
        done = git.attempt(
            "apply", "--cached", "--whitespace=nowarn", *options, stdin=data, env=env
        )
        if done.returncode:
            raise DoesNotApply(one_line(done.stderr.decode(errors="replace"), 300))
        return git.text("write-tree", env=env)


def diff_between(git: Git, old: str, new: str) -> str:
    """What really changes, whatever a proposer's diff claimed. A rename shows both its sides."""
    options = ("-r", "-p", "--binary", "--no-renames", "--ignore-submodules=none")
    return git.run("diff-tree", *options, old, new).decode(errors="surrogateescape")


def adds_mask(diff: str) -> bool:
    """Whether applying it would write the mask where a secret was meant."""
    return any(line.startswith("+") and MASK in line for line in diff.split("\n"))
