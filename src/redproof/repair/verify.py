"""Show that the unchanged loop is red without a fix and green with it, and the suite no worse."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from redproof.loop.judge import judge
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import Symptom, diagnosed
from redproof.loop.workspace import Workspace
from redproof.model.diagnosis import Diagnosis
from redproof.model.repair import Check
from redproof.model.request import Watcher
from redproof.redact import MASK
from redproof.repair import suite
from redproof.repair.seeds import unpinned_loop
from redproof.text import count

# One green run could be luck even where the failure has looked steady.
MIN_GREEN_RUNS = 2
# A flaky failure is waited for this many times as long as it takes to call it gone.
PATIENCE = 3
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
    diagnosis: Diagnosis
    expect: str | None
    watcher: Watcher
    clean_runs: int  # runs without the symptom that make a flaky loop green
    keep: Callable[[str, str], object]  # saves an output under a name
    checks: list[Check] = field(default_factory=list)
    still_failing: tuple[str, ...] = ()
    in_suite: bool = True

    def see_red(self) -> Symptom:
        for number in range(1, (self.clean_runs * PATIENCE if self.diagnosis.rate else 1) + 1):
            outcome = self._run(
                self.workspace.red.tree, self.diagnosis.loop, "the loop without the fix"
            )
            if symptom := diagnosed(outcome, self.diagnosis, self.expect):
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
        command = self.workspace.settings.verify.suite or self.diagnosis.command
        if command != self.diagnosis.loop:
            before = self._run(self.workspace.red.tree, command, "the suite without the fix")
            after = self._run(tree, command, "the suite with the fix")
        self._note("the suite, without the fix", suite.summary(before), "suite-before.log", before)
        self._note("the suite, with the fix", suite.summary(after), "suite-after.log", after)
        self.still_failing = tuple(sorted(suite.failing(after)))
        self.in_suite = diagnosed(before, self.diagnosis, self.expect) is not None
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
        workspace = self.workspace
        budget = 60 * workspace.settings.diagnose.budget_minutes
        timeout = None if command == self.diagnosis.loop else max(budget, workspace.timeout())
        outcome = workspace.run(replace(workspace.red, tree=tree, command=command), timeout=timeout)
        if outcome.blind:
            raise NotRed(f"The loop does not run the checkout's code: {outcome.blind}")
        return outcome

    def _note(self, what: str, result: str, name: str, outcome: Outcome) -> None:
        self.keep(name, f"$ {outcome.command}\n{outcome.text}")
        self.checks.append(Check(what, result, name))
