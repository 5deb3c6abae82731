"""Enforcement by a test: run it in throwaway checkouts, with and without the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from redproof.agents.learning.patterns import Refused
from redproof.agents.library import Enforcement
from redproof.code.patch import FileChange, Unusable, apply_patch
from redproof.code.paths import is_test
from redproof.config import Settings, load_settings
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.git.trees import Entry, edit_tree, list_tree, write_blob
from redproof.loop.green import doubt_about_suite
from redproof.loop.judge import judge
from redproof.loop.outcome import Outcome
from redproof.loop.snapshot import Snapshot
from redproof.loop.symptom import symptoms
from redproof.loop.workspace import Workspace


def accept(git: Git, cwd: Path, command: str, diff: str) -> Enforcement:
    """The test, if taking the fix out and putting it back turns it green, red, green."""
    if not command.strip():
        raise BadInput("--test is empty.", "Give the command that runs the regression test.")
    try:
        changes = apply_patch(git.root, diff).changes
    except Unusable as error:
        raise BadInput(
            f"The fix {error}, so the test cannot be tried without it.",
            "Give --diff a diff that applies to the code as it is now.",
        ) from None
    folder = "/".join(cwd.resolve().relative_to(git.root.resolve()).parts)
    enforcement = Enforcement(kind="test", command=command, folder=folder)
    settings = load_settings(git.root)
    with _workspace(git, enforcement, settings) as workspace:
        fixed = _with(workspace, workspace.red.tree, list(changes), "new")
        # The tests stay as the fix left them: a test that is absent fails too.
        source = [change for change in changes if not is_test(change.path, settings.loop.tests)]
        broken = _with(workspace, fixed, source or list(changes), "old")
        _require_pass(_run(workspace, fixed))
        red = _run(workspace, broken)
        if red.phase != "loop" or not (shown := symptoms(red, None)):
            how = "passes" if red.phase == "loop" else f"is not reached (the {red.phase} fails)"
            raise Refused(
                f"Not accepted: the test {how} on the broken code.",
                "Write one that fails without the fix.",
            )
        green = _run(workspace, fixed)
        _require_pass(green)
        if (verdict := judge(shown[0], green)).verdict != "green":
            raise Refused(f"Not accepted: on the fixed code, {verdict.reason}.")
    return enforcement


def failure(git: Git, enforcement: Enforcement) -> str | None:
    """Why the test does not pass on the working tree, or None if it does."""
    settings = load_settings(git.root)
    with _workspace(git, enforcement, settings) as workspace:
        return _problem(_run(workspace, workspace.red.tree))


@contextmanager
def _workspace(git: Git, enforcement: Enforcement, settings: Settings) -> Iterator[Workspace]:
    cwd = (git.root / enforcement.folder).resolve()
    if not enforcement.command.strip():
        raise BadInput("The test has no command.")
    if not cwd.is_relative_to(git.root.resolve()) or not cwd.is_dir():
        raise BadInput(f"The test's folder {enforcement.folder} is not in the repository.")
    with (
        Snapshot.take(git, cwd) as snapshot,
        Workspace.open(snapshot, enforcement.command, settings) as workspace,
    ):
        yield workspace


def _with(workspace: Workspace, tree: str, changes: list[FileChange], side: str) -> str:
    present = list_tree(workspace.git, tree)
    edits: dict[str, Entry | None] = {}
    for change in changes:
        data, entry = getattr(change, side), present.get(change.path, Entry("100644", ""))
        edits[change.path] = (
            None if data is None else replace(entry, oid=write_blob(workspace.git, data))
        )
    return edit_tree(workspace.git, tree, edits)


def _run(workspace: Workspace, tree: str) -> Outcome:
    outcome = workspace.run(replace(workspace.red, tree=tree))
    if outcome.blind:
        raise BadInput("The test does not run the checkout's code.", outcome.blind)
    return outcome


def _problem(outcome: Outcome) -> str | None:
    if shown := symptoms(outcome, None):
        return shown[0].text
    return doubt_about_suite(outcome, outcome)  # a skipped test guards nothing


def _require_pass(outcome: Outcome) -> None:
    if problem := _problem(outcome):
        raise Refused(
            f"Not accepted: the test does not pass on the fixed code: {problem}",
            "Make it pass there, every time.",
        )
