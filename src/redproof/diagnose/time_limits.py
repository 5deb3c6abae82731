"""How long each run may take, learnt from the runs before it, unless a time-out is set."""

import math
from dataclasses import replace

from redproof.config import Settings
from redproof.loop.outcome import Outcome
from redproof.loop.patience import Patience, Wait

# Undoing code can make it loop, so a run may take only this many times as long as it has before.
SLOWDOWN = 10
MIN_SECONDS = 30
# With nothing to compare it with, a run may stall for this share of the budget, or for a minute.
PATIENT_SHARE = 1 / 3
# A first run that stands quite still for this long may hang. Only an earlier commit can tell.
SUSPECT_IN_A_TEST = 20
SUSPECT_ELSEWHERE = 60
MIN_HANG_SECONDS = 5
# The first run goes on for this share of the budget after a test fails, to show other failures.
GRACE_SHARE = 1 / 30
MIN_GRACE_SECONDS = 5


class TimeLimits:
    def __init__(self, settings: Settings) -> None:
        budget = 60 * settings.diagnose.budget_minutes
        self.timeout = settings.loop.timeout_seconds or math.inf
        self.is_set = math.isfinite(self.timeout)
        self._patient = max(2 * MIN_SECONDS, budget * PATIENT_SHARE)
        self._grace = max(MIN_GRACE_SECONDS, budget * GRACE_SHARE)
        self._longest = 0.0  # of all the runs that ended by themselves
        self._longest_pass: dict[str, float] = {}  # by command
        self._longest_of: dict[str, float] = {}
        self._hang: Outcome | None = None  # the first run, if it was taken for one
        self._unstuck: float | None = None  # the longest that what hangs took when it did not

    def first(self, command: str, expect: str | None, *, suspects: bool) -> Patience:
        # After `||` there may be a retry that passes.
        stopping = Patience() if "||" in command else Patience(after_failure=self._grace)
        stopping = replace(stopping, expect=expect or "")
        if self.is_set:
            return stopping
        inside, outside = Wait(test=self._patient), Wait(output=self._patient)
        if suspects:
            inside = replace(inside, process=SUSPECT_IN_A_TEST)
            outside = replace(outside, process=SUSPECT_ELSEWHERE)
        return replace(stopping, in_a_test=inside, elsewhere=outside, grows=True)

    def outside_ci(self, command: str) -> Patience:
        """Without `CI`, a runner may show its failure and then wait for edits."""
        longest = self._longest_of.get(command)
        grace = math.inf if longest is None or self.is_set else max(MIN_GRACE_SECONDS, 3 * longest)
        return replace(self.later(command), after_failure=grace)

    def later(self, command: str) -> Patience:
        if self.is_set:
            return Patience()
        if (passed := self._longest_pass.get(command)) is None:
            # Once it gets past its failure, it may have far more to do than any run so far.
            elsewhere = max(self._patient, SLOWDOWN * self._longest)
            inside = min(elsewhere, max(2 * MIN_SECONDS, SLOWDOWN * self._longest))
        else:
            inside = max(MIN_SECONDS, SLOWDOWN * passed)
            elsewhere = max(inside, 2 * self._longest)  # it may have to build from nothing again
        if self._hang is None:
            return Patience(in_a_test=Wait(test=inside), elsewhere=Wait(test=elsewhere))
        unstuck = self._unstuck
        hang = MIN_SECONDS if unstuck is None else max(MIN_HANG_SECONDS, SLOWDOWN * unstuck)
        if self._hang.pace.in_a_test:
            return Patience(in_a_test=Wait(test=hang), elsewhere=Wait(test=elsewhere))
        still = Wait(test=elsewhere, output=max(hang, self._hang.pace.stalled), process=hang)
        return Patience(in_a_test=Wait(test=inside), elsewhere=still)

    def is_only_suspect(self, outcome: Outcome) -> bool:
        return 0 < outcome.pace.stalled < self._patient

    def take_for_a_hang(self, outcome: Outcome) -> None:
        """From now on, a run that stalls as this one did is red, and worth no long wait."""
        self._hang = outcome

    def learn(self, outcome: Outcome) -> None:
        if outcome.timed_out or outcome.phase != "loop":
            return
        self._longest = max(self._longest, outcome.duration)
        if not outcome.pace.cut_short:
            longest = self._longest_of.get(outcome.command, 0)
            self._longest_of[outcome.command] = max(longest, outcome.duration)
        if outcome.exit_code == 0:
            passed = self._longest_pass.get(outcome.command, 0)
            self._longest_pass[outcome.command] = max(passed, outcome.duration)
        if self._hang and (took := seconds_unstuck(self._hang, outcome)) is not None:
            self._unstuck = max(self._unstuck or 0, took)


def seconds_unstuck(hang: Outcome, outcome: Outcome) -> float | None:
    """How long a run that ended needed for what hangs, or None if it did not pass that."""
    if hang.pace.in_a_test:
        passed = outcome.passed.issuperset(hang.having("unfinished"))
        return outcome.pace.longest_test if passed else None
    return outcome.pace.longest_still if outcome.exit_code == 0 else None
