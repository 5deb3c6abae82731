"""Run the tests that failed again, quietly and in place, until each passes or has had its tries."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.loop.green import doubt_about_tests
from redproof.loop.in_place import in_place
from redproof.loop.injection import MARKER
from redproof.loop.narrowing import narrowings
from redproof.loop.outcome import Outcome, read_outcome
from redproof.loop.processes import Processes
from redproof.loop.recording import runner_of
from redproof.loop.symptom import HANDFUL, Symptom
from redproof.model.quarantine import Retried
from redproof.quarantine.errors import errors_of
from redproof.quarantine.whole import why_broken, why_still_failing

# A pass lets a quarantined test through. For any other it is only evidence, and worth fewer runs.
RERUNS_IF_LISTED, RERUNS_OTHERWISE = 5, 2
# A rerun may take twice as long as the whole run did, and this much longer.
SPARE_SECONDS = 60


def failed_tests(outcome: Outcome) -> list[Retried]:
    names = dict.fromkeys(failure.test for failure in outcome.failures if failure.test)
    return [Retried(test=name, errors=errors_of(name, outcome)) for name in names]


@dataclass
class Reruns:
    first: Outcome
    folder: Path
    settings: TriageSettings
    say: Callable[[str], None]
    passed_with: dict[str, str] = field(default_factory=dict)  # the line, by test
    doubt: str | None = None  # what a rerun showed against the run as a whole

    def of(self, tests: Sequence[Retried], listed: Collection[str]) -> list[Retried]:
        found = {each.test: each for each in tests}

        def is_due(each: Retried) -> bool:
            reruns = RERUNS_IF_LISTED if each.test in listed else RERUNS_OTHERWISE
            return not each.passed and each.failures <= reruns

        while not self.doubt and (due := list(filter(is_due, found.values()))[:HANDFUL]):
            found |= {each.test: each for each in self._once(due)}
        return list(found.values())

    def _once(self, due: Sequence[Retried]) -> list[Retried]:
        """Behind a wrapper a line is a guess, so one that does not reach the tests gives way."""
        self.doubt = "redproof cannot make this command run only the tests that failed"
        for line in self._lines([each.test for each in due]):
            self.say(f"Running again: {line}")
            with in_place(line, self.folder, self._quietly) as run:
                outcome = read_outcome(run, self.settings)
            now = [self._after(each, outcome) for each in due]
            if all(after != before for before, after in zip(due, now, strict=True)):
                self.passed_with |= {each.test: line for each in now if each.passed}
                self.doubt = self._doubt(now, outcome)
                return now
            self.doubt = "the tests that failed did not run again"
            if outcome.timed_out:
                self.doubt = "the rerun did not end in time"
                break
        return []

    def _lines(self, tests: Sequence[str]) -> list[str]:
        first = self.first
        ran_alone = first.tally is not None and first.tally.ran <= len(tests)
        lines = narrowings(Symptom(text="", tests=tuple(tests), red=first))
        return lines or [first.command] * ran_alone

    def _after(self, before: Retried, outcome: Outcome) -> Retried:
        """As it was, if it neither failed nor passed."""
        if errors := errors_of(before.test, outcome):
            every = tuple(dict.fromkeys((*before.errors, *errors)))
            return replace(before, errors=every, failures=before.failures + 1)
        return replace(before, passed=not doubt_about_tests([before.test], self.first, outcome))

    def _doubt(self, due: Sequence[Retried], outcome: Outcome) -> str | None:
        ours = {each.test for each in due}
        if other := next((f.test for f in outcome.failures if f.test and f.test not in ours), None):
            return f"{other} failed in a rerun"
        if all(each.passed for each in due):
            return why_still_failing(self.first, outcome)
        return why_broken(outcome) if not outcome.reports or outcome.timed_out else None

    def _quietly(self, line: str, folder: Path, env: Mapping[str, str], log: Path) -> int | None:
        """A second summary in the log would be taken for the run's."""
        afresh = {
            name: f"{env.get(name, '')} {value}".strip()
            for report in self.first.reports
            for name, value in runner_of(report).uncached.items()
        }
        # What is left running in a checkout is ended, and the user's tree must not pass for one.
        env = {**env, **afresh, "REDPROOF_CHECKOUT": env[MARKER]}
        limit = 2 * self.first.duration + SPARE_SECONDS
        return Processes().run(line, cwd=folder, env=env, log=log, timeout=limit)
