"""Go between diffs and trees, without touching a working tree."""

import re
import tempfile
from pathlib import Path

from redproof.git.command import Git
from redproof.git.trees import GITLINK, Change, Entry, changed_entries, edit_tree, list_tree
from redproof.redact import MASK, redact
from redproof.text import one_line

_OPTIONS = ("diff-tree", "-r", "-p", "--binary", "--find-renames", "--ignore-submodules=none")
_FIRST_CONTEXT = re.compile(r"^@@ -(\d+),(\d+) \+(\d+),(\d+) @@.*\n( .*\n)?", re.MULTILINE)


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


def patch_between(git: Git, old: str, new: str) -> str:
    """As text, even where the files are not UTF-8."""
    # `git apply` does not move a submodule, but it does edit the files in one.
    while moved := moved_submodules(git, old, new):
        old = _opened(git, old, {change.old_path: change.old for change in moved})
        new = _opened(git, new, {change.new_path: change.new for change in moved})
    try:
        patch = git.run(*_OPTIONS, old, new).decode()
    except UnicodeDecodeError:
        with tempfile.TemporaryDirectory(prefix="redproof-patch-") as folder:
            attributes = Path(folder, "attributes")
            attributes.write_text("* -diff\n")  # git then encodes every file as it does binary ones
            encoded = git.run("-c", f"core.attributesFile={attributes}", *_OPTIONS, old, new)
        return encoded.decode(errors="surrogateescape")
    if redact(patch) == patch:
        return patch
    # A masked line no longer applies, so leave out context that holds a secret.
    return _FIRST_CONTEXT.sub(_without_secret, git.run(*_OPTIONS, "-U1", old, new).decode())


def moved_submodules(git: Git, old: str, new: str) -> list[Change]:
    return [
        change
        for change in changed_entries(git, old, new)
        if all(e and e.mode == GITLINK and git.find_commit(e.oid) for e in (change.old, change.new))
    ]


def _opened(git: Git, tree: str, submodules: dict[str, Entry | None]) -> str:
    """`tree` with these submodules as plain folders."""
    edits: dict[str, Entry | None] = dict.fromkeys(submodules)
    for path, link in submodules.items():
        files = list_tree(git, link.oid) if link else {}
        edits |= {f"{path}/{name}": entry for name, entry in files.items()}
    return edit_tree(git, tree, edits)


def _without_secret(hunk: re.Match[str]) -> str:
    """git needs the line after a change, but can do without the one before it."""
    context = hunk[5]
    if context is None or redact(context) == context:
        return hunk[0]
    old, old_size, new, new_size = map(int, hunk.groups()[:4])
    return f"@@ -{old + 1},{old_size - 1} +{new + 1},{new_size - 1} @@\n"
