"""A run whose tests are known, and the worlds in which only some of them join the failing one."""

import base64
import json
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.ids import file_of
from redproof.loop.narrowing import in_order, naming_tests
from redproof.loop.outcome import Outcome
from redproof.loop.world import World


@dataclass(frozen=True)
class Suite:
    world: World
    outcome: Outcome
    victim: str
    before: tuple[str, ...]  # in the order that they ran
    after: tuple[str, ...]

    @classmethod
    def of(cls, inquiry: Inquiry, world: World) -> "Suite | None":
        """From a world that has been run, a red run if there is one. None if it cannot be cut."""
        past = inquiry.experiments.past(world)
        trial = next((trial for trial in past if inquiry.verdict(trial) == "red"), past[-1])
        if not trial.outcome.order and (verbose := naming_tests(trial.outcome)):
            world = replace(world, command=verbose)
            trial = inquiry.experiments.run(world, "the same, naming every test")
        outcome, name = trial.outcome, inquiry.symptom.tests[0]
        order = tuple(dict.fromkeys(outcome.order))
        named = [r for report in outcome.reports for r in report.called(name) if r.id in order]
        if not named:
            return None
        victim = next((result for result in named if result.status != "passed"), named[0])
        if in_order(order, outcome) is None:
            # The runner keeps each file apart, so only tests of the same file can interfere.
            neighbours = {result.id for result in outcome.results if result.file == victim.file}
            order = tuple(test for test in order if test in neighbours)
            if in_order(order, outcome) is None:
                return None
        at = order.index(victim.id)
        return cls(world, outcome, victim.id, order[:at], order[at + 1 :])

    @property
    def loaded_later(self) -> tuple[str, ...]:
        """One test for each file that runs later, but that pytest imports before any test runs."""
        files = {file_of(test): test for test in reversed(self.after)}
        earlier = {"", *map(file_of, (*self.before, self.victim))}
        return tuple(test for file, test in reversed(files.items()) if file not in earlier)

    def with_only(self, tests: Collection[str]) -> World:
        """These and the victim, each in its place."""
        order = (*self.before, self.victim, *self.after)
        chosen = [test for test in order if test in tests or test == self.victim]
        return replace(self.world, command=self._command(chosen) or self.world.command)

    def victim_last(self, tests: Collection[str]) -> World | None:
        """None if the runner cannot move tests."""
        chosen = [test for test in (*self.before, *self.after) if test in tests]
        command = self._command([*chosen, self.victim])
        return replace(self.world, command=command) if command else None

    def only_importing(self, imported: Collection[str], run: Collection[str]) -> World:
        """pytest collects both kinds, but our plug-in lets it run only the second."""
        names = [*(test for test in self.before if test in run), self.victim]
        packed = base64.b64encode(zlib.compress(json.dumps(names).encode())).decode()
        world = self.with_only({*imported, *run})
        return replace(world, env=(*world.env, ("REDPROOF_ORDER", packed)))

    def _command(self, tests: list[str]) -> str | None:
        return in_order(tests, self.outcome)
