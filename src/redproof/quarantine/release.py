"""End a quarantine once its fix is proven: the test asks as much as before, and no longer fails."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from redproof.config import Settings, load_settings
from redproof.diagnose.rates import Comparison, Sample, compare
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.git.trees import tree_of
from redproof.loop.green import doubt_about_tests
from redproof.loop.outcome import Outcome
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace
from redproof.loop.world import World
from redproof.memory.store import Memory
from redproof.model.journal import require_person
from redproof.model.quarantine import Quarantined, Release, TestError
from redproof.model.request import Request, Watcher
from redproof.quarantine import file
from redproof.quarantine.add import test_meant
from redproof.quarantine.errors import errors_of
from redproof.quarantine.evidence import RELEASE
from redproof.redact import MASK
from redproof.repair.checks.one_test import flake_of, weakenings
from redproof.text import count, one_line

TRIES = 100  # runs to wait for the old state to fail
_CHANGED = (
    "The test may ask less than it did. If you have read the change and it does not, run this "
    "again with --accept-assertions."
)


class _Unproven(Exception):
    """Says why."""


def release(
    git: Git,
    cwd: Path,
    name: str,
    request: Request,
    watcher: Watcher,
    *,
    by: str,
    before: str | None,
    accept_assertions: bool = False,
) -> Release:
    """The fix is in the working tree. An empty command is the entry's, as is no `before` commit."""
    entry = _entry(git, name)
    folder = cwd if request.command else (git.root / entry.folder).resolve()
    command = request.command or entry.command
    if not command or MASK in command or not folder.is_relative_to(git.root.resolve()):
        raise BadInput("Its entry does not say how to run it.", "Give the command after `--`.")
    old = git.commit(before) if before else git.find_commit(entry.commit)
    if old is None:
        raise BadInput(
            "The commit on which it flaked is not in this clone.",
            "Fetch it, or name a commit from before the fix with --before.",
        )
    settings = request.applied_to(load_settings(git.root))
    with Snapshot.take(git, folder) as now, Workspace.open(now, command, settings) as workspace:
        was = replace(workspace.red, tree=tree_of(workspace.git, old), commit=old)
        proof = _Proof(entry, workspace, was, settings, watcher)
        flake = flake_of([entry.test], command)
        changes = tuple(weakenings(workspace.git, was.tree, workspace.red.tree, flake, settings))
        try:
            if changes and not accept_assertions:
                raise _Unproven(_CHANGED)
            rates, why = str(proof.run(request.tries or TRIES)), ""
        except _Unproven as unproven:
            rates, why = proof.so_far(), str(unproven)
    if not why:
        accepted = "".join(f" Accepted: {change}." for change in changes)
        _remove(git, entry, by, f"Its fix is proven ({rates}).{accepted}")
    return Release(
        test=entry.test, released=not why, before=old, rates=rates, why=why, changes=changes
    )


def drop(git: Git, name: str, *, by: str) -> Release:
    """For a test that is gone, or whose fix had to ask less. With no entry, nothing is hidden."""
    entry = _entry(git, name)
    _remove(git, entry, by, "It was released without a proof.")
    return Release(test=entry.test, released=True)


def _entry(git: Git, name: str) -> Quarantined:
    require_person("release a test from quarantine")
    entries = {entry.test: entry for entry in file.entries(git)}
    if (test := test_meant(name, entries)) is None:
        raise BadInput(f"{one_line(name)} is not quarantined.", "See `redproof quarantine list`.")
    return entries[test]


def _remove(git: Git, entry: Quarantined, by: str, reason: str) -> None:
    Memory.open(git).decide(RELEASE, by=by, reason=reason, subjects=(entry.test,))
    file.save(git, [each for each in file.entries(git) if each.test != entry.test])


@dataclass
class _Proof:
    entry: Quarantined
    workspace: Workspace
    was: World
    settings: Settings
    watcher: Watcher
    started: float = field(default_factory=time.monotonic)
    runs: int = 0
    samples: dict[str, Sample] = field(default_factory=dict)  # of the comparison, by side

    def run(self, tries: int) -> Comparison:
        red = self._first_red(tries)
        now = self.workspace.red
        rates = compare(self._side("before", self.was, red), self._side("after", now, red))
        if not rates.falls:
            raise _Unproven("It fails too seldom before the fix to show that the rate has fallen.")
        return rates

    def so_far(self) -> str:
        before, after = (self.samples.get(side, Sample()) for side in ("before", "after"))
        return str(Comparison(before, after, 0, falls=False)) if self.samples else ""

    def _first_red(self, tries: int) -> Outcome:
        """It shows what a pass must look like. It was waited for, so it counts in no rate."""
        for _ in range(tries):
            outcome = self._run("before", self.was)
            errors = errors_of(self.entry.test, outcome)
            if self._is_its_flake(errors):
                return outcome
            if not errors and (
                outcome.phase != "loop" or not (outcome.tally and outcome.tally.ran)
            ):
                raise _Unproven(f"Before the fix, the command runs no test: {outcome.summary}")
        raise _Unproven(
            f"Before the fix, it did not show its error in {count(tries, 'run')}. It may need the "
            "other tests or more load: give that command after `--`, or raise --tries."
        )

    def _is_its_flake(self, errors: Sequence[TestError]) -> bool:
        """Also with values that its entry has not seen, if the same statement fails."""
        checks = {error.check for error in self.entry.errors} - {""}
        return any(self.entry.names(error) or error.check in checks for error in errors)

    def _side(self, side: str, world: World, red: Outcome) -> Callable[[], Sample]:
        def once() -> Sample:
            outcome, test = self._run(side, world), self.entry.test
            errors = errors_of(test, outcome)
            doubt = errors[0].message if errors else doubt_about_tests([test], red, outcome)
            is_red = self._is_its_flake(errors)
            counts = is_red or (bool(errors) and side == "after")
            sample = Sample(red=int(counts), green=int(not doubt))
            self.samples[side] = self.samples.get(side, Sample()) + sample
            if is_red:
                self.watcher.found(f"Red runs so far, {self.so_far()}.")
            # Out of quarantine, any failure of it blocks the team.
            if doubt and side == "after":
                raise _Unproven(f"It {'still fails' if errors else 'does not pass'}: {doubt}")
            return sample

        return once

    def _run(self, side: str, world: World) -> Outcome:
        deadline = self.started + 60 * self.settings.diagnose.budget_minutes
        self.runs += 1
        self.watcher.trying(f"run {self.runs}: {side} the fix")
        outcome = self.workspace.run(world, deadline=deadline)
        if outcome.timed_out and time.monotonic() >= deadline:
            raise _Unproven("The budget ran out. Give it more with --budget.")
        if outcome.blind:
            raise _Unproven(f"The command does not run the checkout's code: {outcome.blind}")
        self.watcher.found(f"run {self.runs}: comparing the rates before and after the fix")
        return outcome
