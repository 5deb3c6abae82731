"""Reduce the differences between a green world and a red one to those that matter."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from typing import TypeVar

from redproof.code.hunks import Hunk
from redproof.diagnose.causes.code.closure import Closure
from redproof.diagnose.causes.code.delta import ChangedFile, Delta, Difference, content_without
from redproof.diagnose.causes.code.guesses import Guesser
from redproof.diagnose.causes.code.hints import (
    AT_IMPORT,
    DECLARATION,
    NEVER_RAN,
    UNKNOWN,
    Hints,
    fails_in_the_same_place,
    places_in,
    risk_of,
)
from redproof.diagnose.causes.code.units import FileUnits, Unit, units_of
from redproof.diagnose.inquiry import Inquiry, Next
from redproof.diagnose.search import in_parallel, looking_ahead, trim
from redproof.loop.outcome import Outcome
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict
from redproof.text import count

# Guessing stops after this many sets that broke the program some other way.
PATIENCE = 10
# A green set this small is trimmed as quickly as it is guessed at.
FEW = 3
MAX_SINGLE_GUESSES = 8
MAX_FILE_GUESSES = 5
MAX_NEIGHBOURS = 4
# Past this many lines, the less likely files of a huge commit are searched without being parsed.
MAX_PARSED_LINES = 150_000

T = TypeVar("T")
# The set that a search asks about next, if this one is green, or is not.
_After = Callable[[bool], frozenset[T] | None]


class _OutOfRuns(Exception):
    pass


class Reducer:
    def __init__(self, inquiry: Inquiry, green_tree: str, red: World, hints: Hints) -> None:
        self._inquiry, self._red, self._hints = inquiry, red, hints
        self._delta = Delta(inquiry.experiments.workspace.git, green_tree, red.tree)
        files = _units(self._delta, hints)
        self._weights = {unit: hints.of_unit(unit) for each in files for unit in each.units}
        self._risks = {unit: risk_of(unit, weight) for unit, weight in self._weights.items()}
        self._closure = Closure(files, hints, self._weights.__getitem__)
        self._last_run = math.inf
        self._smallest: frozenset[Unit] | None = None

    def small_undo(self, runs: int) -> str | None:
        """The smallest that this many runs find."""
        self._last_run = self._inquiry.experiments.count + runs
        try:
            return self.smallest_undo()
        except _OutOfRuns:
            return self._world(self._smallest).tree if self._smallest else None

    def smallest_undo(self) -> str | None:
        """The red tree with a minimal set of differences undone; None if no set is green."""
        guesser = self._guesser()
        self._guess(guesser)
        if guesser.green is None:
            self._file_by_file(guesser)
            if guesser.green is None:
                self._ever_more(guesser)
            self._guess(guesser)
        if guesser.green is None:
            return None
        ranked = sorted(guesser.belief, key=guesser.belief.__getitem__, reverse=True)
        return self._finest(self._trim(ranked))

    def lucky_undo(self, allowed: Callable[[str], bool]) -> str | None:
        """The same where undoing everything breaks the test: the likeliest few, one at a time."""
        units = [unit for unit in self._weights if allowed(unit.file.path)]
        for unit in sorted(units, key=self._weights.__getitem__, reverse=True)[:MAX_SINGLE_GUESSES]:
            undone = self._closure(frozenset([unit]))
            if undone.issubset(units) and self._is_green(undone):
                ranked = sorted(undone, key=self._weights.__getitem__, reverse=True)
                return self._finest(self._trim(ranked))
        return None

    def first_guess(self) -> World | None:
        guesses = self._guesser().guesses(1)
        return self._world(self._closure(guesses[0])) if guesses else None

    def _guesser(self) -> Guesser[Unit]:
        return Guesser(dict(self._weights), dict(self._risks), self._needs)

    def _needs(self, unit: Unit) -> frozenset[Unit]:
        return self._closure.by_names(frozenset([unit]))

    def _trim(self, ranked: list[Unit]) -> frozenset[Unit]:
        kept = frozenset(ranked)
        # What never ran is there because a guess at what the rest needs was too careful.
        ran = frozenset(unit for unit in kept if self._weights[unit] >= AT_IMPORT)
        if 0 < len(ran) < len(kept) - 1 and self._is_green(ran):
            kept = ran
        # A whole file agrees with itself, so it is the safest large piece to try doing without.
        for file in reversed(dict.fromkeys(unit.file for unit in ranked)):
            rest = self._closure(frozenset(u for u in kept if u.file is not file)) & kept
            if 0 < len(rest) < len(kept) - 1 and self._is_green(rest):
                kept = rest
        ranked = [unit for unit in ranked if unit in kept]
        search = partial(trim, ranked, complete=self._closure, jobs=self._inquiry.experiments.jobs)
        return looking_ahead(search, self._is_green)

    def _finest(self, kept: frozenset[Unit]) -> str:
        """The cured tree, less what only shared a statement or a hunk with a needed change."""
        ranked = sorted(kept, key=lambda unit: (-self._weights[unit], unit.file.path, unit.line))
        pieces = [piece for unit in ranked for piece in _pieces(unit)]
        whole = {unit.difference for unit in kept}.intersection(pieces)

        def world_of(chosen: frozenset[Difference] | None) -> World | None:
            if chosen is None:
                return None
            undone = chosen | whole
            parsed = {unit.file for unit in kept if unit.parsed and unit.difference not in whole}
            if not all(
                self._closure.can_run_with(f, content_without(f, undone), kept) for f in parsed
            ):
                return None
            return replace(self._red, tree=self._delta.tree_without(undone))

        def is_green(chosen: frozenset[Difference], after: _After[Difference]) -> bool:
            world = world_of(chosen)
            what = f"undoing {len(chosen | whole)} of their {count(len(pieces), 'hunk')}"
            return bool(world and self._run(world, what, lambda: world_of(after(True))) == "green")

        loose = [piece for piece in pieces if piece not in whole]
        search = partial(trim, loose, complete=frozenset)
        needed = looking_ahead(search, is_green) if loose else frozenset()
        return self._delta.tree_without(needed | whole)

    def _guess(self, guesser: Guesser[Unit]) -> None:
        jobs, symptom, misses = self._inquiry.experiments.jobs, self._inquiry.symptom, 0
        # The larger the green set, the more it would cost to trim instead.
        while misses < max(PATIENCE, len(guesser.green or ()) / 4):
            if guesser.green and len(guesser.green) <= FEW:
                return
            within = guesser.green or frozenset(self._weights)
            sets = [self._closure(guess) & within for guess in guesser.guesses(jobs)]
            if not sets:
                return
            probe = partial(self._probe, then=partial(self._guess_after, guesser, sets[0]))
            for undone, verdict in zip(sets, in_parallel(probe, sets, jobs), strict=True):
                misses += verdict == "other" or undone == within
                guilty, linked = self._learn(undone) if verdict == "other" else (set(), False)
                if not linked:
                    guesser.tell(undone, verdict, guilty)
                if verdict == "other" and fails_in_the_same_place(symptom, self._outcome(undone)):
                    guesser.warm(undone)

    def _guess_after(self, guesser: Guesser[Unit], red: frozenset[Unit]) -> frozenset[Unit] | None:
        within = guesser.green or frozenset(self._weights)
        guesses = guesser.if_red(red).guesses(1)
        return self._closure(guesses[0]) & within if guesses else None

    def _file_by_file(self, guesser: Guesser[Unit]) -> None:
        """Changes that only work together are most often in one file."""
        by_file: dict[ChangedFile, set[Unit]] = defaultdict(set)
        for unit, weight in self._weights.items():
            if weight > DECLARATION:
                by_file[unit.file].add(unit)
        ranked = sorted(by_file.values(), key=lambda units: -sum(guesser.belief[u] for u in units))
        for units in ranked[:MAX_FILE_GUESSES]:
            if self._is_green(undone := self._closure(frozenset(units))):
                guesser.tell(undone, "green")
                return

    def _ever_more(self, guesser: Guesser[Unit]) -> None:
        """Undo the likely changes together, then the less likely too, whole files, and all."""
        likely = [
            {u for u, w in self._weights.items() if w >= least} for least in (UNKNOWN, DECLARATION)
        ]
        files = {unit.file for unit in likely[-1]}
        for chosen in (*likely, {u for u in self._weights if u.file in files}, set(self._weights)):
            undone = self._closure(frozenset(chosen))
            if self._probe(undone) == "other" and self._learn(undone)[1]:
                undone = self._closure(undone)
            if undone and self._probe(undone) == "green":
                guesser.tell(undone, "green")
                return

    def _world(self, undone: frozenset[Unit]) -> World:
        tree = self._delta.tree_without(unit.difference for unit in undone)
        return replace(self._red, tree=tree)

    def _probe(
        self, undone: frozenset[Unit], then: Callable[[], frozenset[Unit] | None] = lambda: None
    ) -> Verdict:
        def next_world() -> World | None:
            after = then()
            return self._world(after) if after and self._closure.can_run(after) else None

        what = f"undoing {len(undone)} of {count(len(self._weights), 'change')}"
        verdict = self._run(self._world(undone), what, next_world)
        if verdict == "green" and len(undone) <= len(self._smallest or undone):
            self._smallest = undone
        return verdict

    def _run(self, world: World, what: str, then: Next) -> Verdict:
        if self._inquiry.experiments.count >= self._last_run:
            raise _OutOfRuns
        with self._inquiry.expecting(then):
            return self._inquiry.probe(world, what)

    def _is_green(self, undone: frozenset[Unit], after: _After[Unit] = lambda _: None) -> bool:
        def then() -> frozenset[Unit] | None:
            return after(True) or after(False)

        verdict = self._probe(undone, then) if self._closure.can_run(undone) else None
        if verdict == "other":
            self._learn(undone)
        return verdict == "green"

    def _outcome(self, undone: frozenset[Unit]) -> Outcome:
        return self._inquiry.experiments.past(self._world(undone))[-1].outcome

    def _learn(self, undone: frozenset[Unit]) -> tuple[set[Unit], bool]:
        outcome = self._outcome(undone)
        error = " ".join(failure.message for failure in outcome.failures)
        return self._closure.learn(error, places_in(outcome.text), undone)


def _pieces(unit: Unit) -> list[Difference]:
    hunks = _line_by_line(unit) or unit.difference.hunks
    if len(hunks) < 2:
        return [unit.difference]
    return [replace(unit.difference, hunks=(hunk,)) for hunk in hunks]


def _line_by_line(unit: Unit) -> list[Hunk]:
    """A few neighbouring statements that were each edited in place are one hunk only to git."""
    if unit.difference.kind != "lines" or len(unit.difference.hunks) != 1:
        return []
    old, new = unit.difference.hunks[0].old, unit.difference.hunks[0].new
    if not len(old) == len(new) == len(unit.green) == len(unit.red) <= MAX_NEIGHBOURS:
        return []
    pairs = list(zip(old, new, strict=True))
    starts = ((unit.file.green[a].strip()[:200], unit.file.red[b].strip()[:200]) for a, b in pairs)
    if any(SequenceMatcher(None, was, now).ratio() < 0.4 for was, now in starts):
        return []
    return [Hunk(range(a, a + 1), range(b, b + 1)) for a, b in pairs]


def _units(delta: Delta, hints: Hints) -> list[FileUnits]:
    def likelihood(paths: tuple[str, str]) -> float:
        return max(map(hints.of_file, paths))

    found, lines = [], 0
    for file in sorted(delta.files, key=lambda f: -likelihood((f.path, f.change.old_path))):
        lines += len(file.green) + len(file.red)
        matters = likelihood((file.path, file.change.old_path)) > NEVER_RAN
        found.append(units_of(delta, file, parse=matters and lines <= MAX_PARSED_LINES))
    return found
