"""Reduce the differences between a green world and a red one to those that matter."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace

from redproof.diagnose.changes.closure import Closure
from redproof.diagnose.changes.delta import Delta
from redproof.diagnose.changes.hints import NEVER_RAN, Hints, places_in
from redproof.diagnose.changes.units import FileUnits, Unit, units_of
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict
from redproof.text import count

MAX_RETRIES = 2
MAX_SINGLE_GUESSES = 8
# Past this many lines, the less likely files of a huge commit are searched without being parsed.
MAX_PARSED_LINES = 150_000


class Reducer:
    def __init__(self, inquiry: Inquiry, green_tree: str, red: World, hints: Hints) -> None:
        self._inquiry, self._red = inquiry, red
        self._delta = Delta(inquiry.trials.lab.git, green_tree, red.tree)
        files = _units(self._delta, hints)
        self._weights = {unit: hints.of_unit(unit) for each in files for unit in each.units}
        self._closure = Closure(files, hints, self._weights.__getitem__)
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return len(self._weights)

    def smallest_cure(self) -> str | None:
        """The red tree with a minimal set of differences undone; None if no set is green."""
        found = self._minimal(self._weights)
        return self._world(found).tree if found else None

    def lucky_cure(self, allowed: Callable[[str], bool]) -> str | None:
        """The same where undoing everything breaks the test: the likeliest few, one at a time."""
        units = [unit for unit in self._weights if allowed(unit.file.path)]
        for unit in sorted(units, key=self._weights.__getitem__, reverse=True)[:MAX_SINGLE_GUESSES]:
            undone = self._closure(frozenset([unit]))
            if undone.issubset(units) and self._is_green(undone):
                found = minimal(undone, self._is_green, weight=self._weights.__getitem__)
                return self._world(found or undone).tree
        return None

    def _minimal(self, units: Iterable[Unit]) -> frozenset[Unit] | None:
        return minimal(
            units,
            self._is_green,
            weight=self._weights.__getitem__,
            cure=self._cure,
            jobs=self._inquiry.trials.jobs,
        )

    def _world(self, undone: frozenset[Unit]) -> World:
        tree = self._delta.tree_without(unit.difference for unit in undone)
        return replace(self._red, tree=tree)

    def _probe(self, world: World, undone: frozenset[Unit]) -> Verdict:
        return self._inquiry.probe(world, f"undoing {len(undone)} of {count(self.size, 'change')}")

    def _is_green(self, undone: frozenset[Unit]) -> bool:
        with self._lock:
            parses = self._closure.parses(undone)
        return parses and self._probe(self._world(undone), undone) == "green"

    def _cure(self, chosen: frozenset[Unit]) -> frozenset[Unit] | None:
        for _ in range(1 + MAX_RETRIES):
            with self._lock:
                chosen = self._closure(chosen)
            world = self._world(chosen)
            verdict = self._probe(world, chosen)
            if verdict != "other":
                return chosen if verdict == "green" else None
            outcome = self._inquiry.trials.past(world)[-1].outcome
            error = " ".join(failure.message for failure in outcome.failures)
            with self._lock:
                blamed = self._closure.blamed_by(error, places_in(outcome.text), chosen)
            if not blamed:
                break
            chosen |= blamed
        return None


def _units(delta: Delta, hints: Hints) -> list[FileUnits]:
    def likelihood(paths: tuple[str, str]) -> float:
        return max(map(hints.of_file, paths))

    found, lines = [], 0
    for file in sorted(delta.files, key=lambda f: -likelihood((f.path, f.change.old_path))):
        lines += len(file.green) + len(file.red)
        matters = likelihood((file.path, file.change.old_path)) > NEVER_RAN
        found.append(units_of(delta, file, parse=matters and lines <= MAX_PARSED_LINES))
    return found
