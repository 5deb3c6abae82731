"""Show that the unchanged loop is red without a fix and green with it, and the suite no worse."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from redproof.loop.judge import Judgement, judge
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import Symptom, diagnosed
from redproof.loop.workspace import Workspace
from redproof.model.diagnosis import Diagnosis, Verdict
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
_WHOLE = (
    "Under [verify], name the variables that it needs in `env`, or set `suite` to a command that "
    "runs every test though some fail."
)
_NO_SECRET = (
    "A secret in its command was not kept: pass it in a variable, name that in `env` under "
    "[verify], and run `redproof heal` again."
)

Side = Callable[[], Verdict]


class Unverifiable(Exception):
    """No fix could be verified here, however good: the loop is not red, or the suite stops."""


@dataclass
class Verifier:
    workspace: Workspace
    diagnosis: Diagnosis
    expect: str | None
    watcher: Watcher
    clean_runs: int  # runs without the symptom that make a flaky loop green
    # Runs the two sides by turns: whether the second is rid of the failure, and both rates.
    interleave: Callable[[Side, Side, int], tuple[bool, str]]
    keep: Callable[[str, str], object]  # saves an output under a name
    checks: list[Check] = field(default_factory=list)
    still_failing: tuple[str, ...] = ()
    in_suite: bool = True

    def symptom_on(self, tree: str, log: str | None = None) -> Symptom:
        """The diagnosed failure, as the loop shows it on these files."""
        for number in range(1, (self.clean_runs * PATIENCE if self.diagnosis.rate else 1) + 1):
            outcome = self._run(tree, self.diagnosis.loop, "the loop without the fix")
            if symptom := diagnosed(outcome, self.diagnosis, self.expect):
                result = "red" if number == 1 else f"red on run {number}"
                self._note("the loop, without the fix", result, log, outcome)
                return symptom
        result = "green" if outcome.exit_code == 0 else f"failing another way ({outcome.summary})"
        self._note("the loop, without the fix", result, log, outcome)
        advice = _NO_SECRET if MASK in self.diagnosis.command else _CONFINED
        raise Unverifiable(
            f"The loop is {result} without the fix, so no fix can be shown to cure it. {advice}"
        )

    def cures(self, symptom: Symptom, tree: str) -> bool:
        return self.verdict_on(symptom, tree) == "green"

    def verdict_on(self, symptom: Symptom, tree: str, commit: str | None = None) -> Verdict:
        return self._judged(symptom, tree, commit)[0].verdict

    def problem_after_cooldown(self, tree: str, commit: str | None, where: str) -> str | None:
        found, outcome = self._judged(self.symptom_on(self.workspace.red.tree), tree, commit)
        what = f"the loop, after the cooldown, {where}"
        self._note(what, found.verdict, "loop-cooldown.log", outcome)
        state = "red again" if found.verdict == "red" else "not green"
        said = f"At the end of the cooldown the loop is {state} {where}: {found.reason}."
        return None if found.verdict == "green" else said

    def _judged(self, symptom: Symptom, tree: str, commit: str | None) -> tuple[Judgement, Outcome]:
        what = f"the loop on {commit[:10]}" if commit else "the loop with the fix"
        for _ in range(self.clean_runs):
            outcome = self._run(tree, self.diagnosis.loop, what, commit)
            if (found := judge(symptom, outcome)).verdict != "green":
                break
        return found, outcome

    def problem_with(self, tree: str) -> str | None:
        """Why the fix in `tree` is not verified, or None if it is."""
        symptom = self.symptom_on(self.workspace.red.tree, "loop-red.log")
        loop, unpinned = self.diagnosis.loop, unpinned_loop(self.diagnosis)
        runs, rate = max(self.clean_runs, MIN_GREEN_RUNS), self.diagnosis.rate
        if rate and rate.red < rate.runs and not unpinned:
            return self._problem_with_rate(symptom, tree)
        # A change that suits the pinned seed may only have moved the failure to another.
        commands = [*[unpinned] * runs, loop] if unpinned else [loop] * runs
        for command in commands:
            outcome = self._run(tree, command, "the loop with the fix")
            found = judge(symptom, outcome)
            if found.verdict != "green":
                self._note("the loop, with the fix", found.verdict, "loop-green.log", outcome)
                return _not_cured(found)
        result = f"green in {count(len(commands), 'run')}"
        self._note("the loop, with the fix", result, "loop-green.log", outcome)
        return self._suite_problem(tree, symptom.red, outcome)

    def _problem_with_rate(self, symptom: Symptom, tree: str) -> str | None:
        """The two sides take turns: a race may have gone only because the machine is quieter."""
        fixed: list[Outcome] = []

        def before() -> Verdict:
            red = self.workspace.red.tree
            outcome = self._run(red, self.diagnosis.loop, "the loop without the fix")
            return judge(symptom, outcome).verdict

        def after() -> Verdict:
            fixed[:] = [self._run(tree, self.diagnosis.loop, "the loop with the fix")]
            return "green" if judge(symptom, fixed[0]).verdict == "green" else "red"

        falls, rates = self.interleave(before, after, self.clean_runs)
        found = judge(symptom, fixed[0])
        result = f"{found.verdict} (red runs {rates})"
        self._note("the loop, with the fix", result, "loop-green.log", fixed[0])
        if found.verdict != "green":
            return _not_cured(found)
        if not falls:
            raise Unverifiable(f"It fails too seldom now to show that the fix helps ({rates}).")
        self.watcher.found(f"Red runs {rates}.")
        return self._suite_problem(tree, symptom.red, fixed[0])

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
        cut_short = suite.how_incomplete(before)
        worse = suite.how_worse(before, after)
        if worse and (not cut_short or before.passed & suite.failing(after)):
            return f"The suite is worse with the fix: {worse}."
        # Two runs that break down alike would otherwise compare as equal.
        if why := suite.how_incomplete(after):
            raise Unverifiable(f"The suite did not run to its end with the fix: {why}. {_WHOLE}")
        if hidden := sorted(suite.failing(after) - suite.failing(before)):
            raise Unverifiable(
                f"With the fix, {hidden[0]} fails. Whether it did before is "
                f"not known, for the suite did not run to its end then: {cut_short}."
            )
        return f"The suite is worse with the fix: {worse}." if worse else None

    def _run(self, tree: str, command: str, what: str, commit: str | None = None) -> Outcome:
        self.watcher.trying(f"verifying: {what}")
        workspace = self.workspace
        budget = 60 * workspace.settings.diagnose.budget_minutes
        timeout = None if command == self.diagnosis.loop else max(budget, workspace.timeout())
        world = replace(workspace.red, tree=tree, commit=commit or workspace.head, command=command)
        outcome = workspace.run(world, timeout=timeout)
        if outcome.blind:
            raise Unverifiable(f"The loop does not run the checkout's code: {outcome.blind}")
        return outcome

    def _note(self, what: str, result: str, log: str | None, outcome: Outcome) -> None:
        if log:
            self.keep(log, f"$ {outcome.command}\n{outcome.text}")
            self.checks.append(Check(what, result, log))


def _not_cured(found: Judgement) -> str:
    state = "still red" if found.verdict == "red" else "not green"
    return f"The loop is {state} with the fix: {found.reason}"
