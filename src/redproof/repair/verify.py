"""Show that the unchanged loop is red without a fix and green with it, and the suite no worse."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from redproof.config import Settings
from redproof.loop.judge import judge
from redproof.loop.outcome import INJECT, Outcome, read_outcome
from redproof.loop.symptom import Symptom, symptoms
from redproof.loop.workspace import Workspace
from redproof.loop.world import World
from redproof.model.diagnosis import Diagnosis
from redproof.model.repair import Check, RedState
from redproof.model.request import Request, Watcher
from redproof.redact import MASK
from redproof.repair import suite
from redproof.repair.seeds import unpinned_loop
from redproof.text import count
from redproof.triage.signature import mask

# One green run could be luck even where the failure has looked steady.
MIN_GREEN_RUNS = 2
# A flaky failure is waited for this many times as long as it takes to call it gone.
PATIENCE = 3
# Unless a time-out is set, a run of the loop may take this share of the diagnosis's budget.
LOOP_SHARE = 1 / 3

_CONFINED = "If it needs a variable or the network, see `env` and `sandbox` under [verify]."
_NO_SECRET = (
    "A secret in its command was not kept: pass it in a variable, name that in `env` under "
    "[verify], and run `redproof heal` again."
)


class NotRed(Exception):
    """The failure does not show without the fix, so no fix can be verified."""


@dataclass
class Verifier:
    workspace: Workspace
    red: RedState
    diagnosis: Diagnosis
    request: Request
    settings: Settings
    watcher: Watcher
    clean_runs: int  # runs without the symptom that make a flaky loop green
    keep: Callable[[str, str], object]  # saves an output under a name
    checks: list[Check] = field(default_factory=list)
    still_failing: tuple[str, ...] = ()
    in_suite: bool = True

    def see_red(self) -> Symptom:
        for number in range(1, (self.clean_runs * PATIENCE if self.diagnosis.rate else 1) + 1):
            outcome = self._run(self.red.tree, self.diagnosis.loop, "the loop without the fix")
            if symptom := _reported(outcome, self.diagnosis, self.request.expect):
                result = "red" if number == 1 else f"red on run {number}"
                self._note("the loop, without the fix", result, "loop-red.log", outcome)
                return symptom
        result = "green" if outcome.exit_code == 0 else f"failing another way ({outcome.summary})"
        self._note("the loop, without the fix", result, "loop-red.log", outcome)
        advice = _NO_SECRET if MASK in self.diagnosis.command else _CONFINED
        raise NotRed(
            f"The loop is {result} without the fix, so no fix can be shown to cure it. {advice}"
        )

    def cures(self, symptom: Symptom, tree: str) -> bool:
        outcome = self._run(tree, self.diagnosis.loop, "the loop with the fix")
        return judge(symptom, outcome).verdict == "green"

    def problem_with(self, tree: str) -> str | None:
        """Why the fix in `tree` is not verified, or None if it is."""
        symptom = self.see_red()
        loop, unpinned = self.diagnosis.loop, unpinned_loop(self.diagnosis)
        runs = max(self.clean_runs, MIN_GREEN_RUNS)
        # A change that suits the pinned seed may only have moved the failure to another.
        commands = [*[unpinned] * runs, loop] if unpinned else [loop] * runs
        for command in commands:
            outcome = self._run(tree, command, "the loop with the fix")
            found = judge(symptom, outcome)
            if found.verdict != "green":
                self._note("the loop, with the fix", found.verdict, "loop-green.log", outcome)
                state = "still red" if found.verdict == "red" else "not green"
                return f"The loop is {state} with the fix: {found.reason}"
        result = f"green in {count(len(commands), 'run')}"
        self._note("the loop, with the fix", result, "loop-green.log", outcome)
        return self._suite_problem(tree, symptom.red, outcome)

    def _suite_problem(self, tree: str, before: Outcome, after: Outcome) -> str | None:
        command = self.settings.verify.suite or self.diagnosis.command
        if command != self.diagnosis.loop:
            before = self._run(self.red.tree, command, "the suite without the fix")
            after = self._run(tree, command, "the suite with the fix")
        self._note("the suite, without the fix", suite.summary(before), "suite-before.log", before)
        self._note("the suite, with the fix", suite.summary(after), "suite-after.log", after)
        self.still_failing = tuple(sorted(suite.failing(after)))
        self.in_suite = _reported(before, self.diagnosis, self.request.expect) is not None
        if uncured := [test for test in self.diagnosis.tests if test in self.still_failing]:
            return f"{uncured[0]} still fails with the fix."
        if worse := suite.how_worse(before, after):
            return f"The suite is worse with the fix: {worse}."
        # Two runs that break down alike would otherwise compare as equal.
        if after.exit_code and command != self.diagnosis.command and not after.tally:
            return f"The suite shows nothing either way: it ends with code {after.exit_code}."
        return None

    def _run(self, tree: str, command: str, what: str) -> Outcome:
        self.watcher.trying(f"verifying: {what}")
        given = self.request.timeout_seconds or self.settings.loop.timeout_seconds
        budget = 60 * (self.request.budget_minutes or self.settings.diagnose.budget_minutes)
        is_loop = command == self.diagnosis.loop
        timeout = (given or budget * LOOP_SHARE) if is_loop else max(budget, given or 0)
        run = self.workspace.run(
            World(tree, self.red.commit, command), timeout=timeout, inject=INJECT
        )
        if reason := self.workspace.blind(run):
            raise NotRed(f"The loop does not run the checkout's code: {reason}")
        return read_outcome(run, self.settings.triage)

    def _note(self, what: str, result: str, name: str, outcome: Outcome) -> None:
        self.keep(name, f"$ {outcome.command}\n{outcome.text}")
        self.checks.append(Check(what, result, name))


def _reported(outcome: Outcome, diagnosis: Diagnosis, expect: str | None) -> Symptom | None:
    """The diagnosed failure, among those that a run shows."""
    if outcome.phase == "setup":
        return None
    found = [*(symptoms(outcome, expect) if expect else ()), *symptoms(outcome, None)]
    if diagnosis.tests:
        symptom = next((each for each in found if diagnosis.tests[0] in each.tests), None)
        return symptom and _only(symptom, set(diagnosis.tests))
    same = [each for each in found if mask(each.text) == mask(diagnosis.symptom)]
    # A record that was kept by hand tells the symptom in its author's words.
    return next(iter(same or (found if not diagnosis.toggle else ())), None)


def _only(symptom: Symptom, tests: set[str]) -> Symptom:
    """Tests that fail alike may still do so for independent reasons."""
    return replace(
        symptom,
        tests=tuple(test for test in symptom.tests if test in tests),
        failures=tuple(failure for failure in symptom.failures if failure.test in tests),
    )
