"""Offer a fix as a side branch. No working tree, index or existing branch is touched."""

import re
from collections.abc import Collection

from redproof.git.command import Git
from redproof.git.trees import changed_entries, edit_tree, pack, tree_of, unpack
from redproof.model.incident import Incident
from redproof.model.repair import RedState
from redproof.redact import redact
from redproof.repair.commit_message import commit_message
from redproof.text import printable

OWN_BRANCH = re.compile(r"redproof[/-]INC-.*")


def branch_name(user: Git, incident_id: str) -> str:
    # git cannot hold both a branch `redproof` and a folder of that name.
    taken = user.succeeds("show-ref", "--verify", "--quiet", "refs/heads/redproof")
    return f"redproof{'-' if taken else '/'}{incident_id}"


def has_branch(user: Git, branch: str) -> bool:
    return user.find_commit(f"refs/heads/{branch}") is not None


def branch_trees(git: Git, red: RedState, fixed: str, kept: Collection[str]) -> tuple[str, str]:
    """The commit's files with the `kept` uncommitted changes, and then with the fix as well."""
    changes = changed_entries(git, red.commit, red.tree)
    edits = {change.new_path: change.new for change in changes if change.new_path in kept}
    base = edit_tree(git, tree_of(git, red.commit), edits)
    fix = {change.new_path: change.new for change in changed_entries(git, red.tree, fixed)}
    return base, edit_tree(git, base, fix)


def deliver(
    user: Git,
    private: Git,
    red: RedState,
    tree: str,
    incident: Incident,
    branch: str,
    kept: Collection[str] = (),
) -> None:
    """Make `branch` hold the fix in `tree`. Doing it twice changes nothing."""
    if has_branch(user, branch):
        return
    base, fixed = branch_trees(private, red, tree, kept)
    commits = [(base, "Keep the uncommitted changes that failed\n")] if kept else []
    tip = red.commit
    for files, message in [*commits, (fixed, commit_message(private, base, fixed, incident))]:
        unpack(user, pack(private, files, red.commit))
        tip = _commit(user, files, tip, message)
    user.run("update-ref", "-m", f"redproof: {incident.id}", f"refs/heads/{branch}", tip, "")


def _commit(git: Git, tree: str, parent: str, message: str) -> str:
    who = {"NAME": "redproof", "EMAIL": "redproof@localhost"}
    env = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
    text = printable(redact(message)).encode()
    return git.text("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=text, env=env)
