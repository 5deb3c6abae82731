"""Offer a fix as a side branch. No working tree, index or existing branch is touched."""

import posixpath
import re

from redproof.git.command import Git
from redproof.git.trees import changed_entries, edit_tree, pack, unpack
from redproof.model.incident import Incident
from redproof.model.repair import RedState
from redproof.redact import redact
from redproof.text import one_line, printable

_DOTENV = re.compile(r"\.env(\..*|rc)?|.*\.env")


def branch_name(user: Git, incident_id: str) -> str:
    # git cannot hold both a branch `redproof` and a folder of that name.
    taken = user.succeeds("show-ref", "--verify", "--quiet", "refs/heads/redproof")
    return f"redproof{'-' if taken else '/'}{incident_id}"


def has_branch(user: Git, branch: str) -> bool:
    return user.find_commit(f"refs/heads/{branch}") is not None


def deliver(
    user: Git, private: Git, red: RedState, tree: str, incident: Incident, branch: str
) -> None:
    """Make `branch` hold `tree`, on top of the red state. Doing it twice changes nothing."""
    if has_branch(user, branch):
        return
    subject = f"Fix {one_line(incident.symptom, 66)}"
    story = f"{subject}\n\n{incident.cause}\n\nIncident: {incident.id}\n"
    commits = [(red.tree, "Keep the uncommitted changes that failed\n")] * red.dirty
    local = {
        change.new_path: change.old
        for change in changed_entries(private, red.commit, red.tree)
        if _DOTENV.fullmatch(posixpath.basename(change.new_path))
    }
    tip = red.commit
    for files, message in [*commits, (tree, story)]:
        shared = edit_tree(private, files, local)
        unpack(user, pack(private, shared, red.commit))
        tip = _commit(user, shared, tip, message)
    user.run("update-ref", "-m", f"redproof: {incident.id}", f"refs/heads/{branch}", tip, "")


def _commit(git: Git, tree: str, parent: str, message: str) -> str:
    who = {"NAME": "redproof", "EMAIL": "redproof@localhost"}
    env = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
    text = printable(redact(message)).encode()
    return git.text("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=text, env=env)
