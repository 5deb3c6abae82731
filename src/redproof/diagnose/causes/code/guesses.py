"""Guess small green sets, before the search proper.

Undoing many changes at once tends to break the program some other way, which teaches little. So we
keep two estimates for each change, that it is the cause and that undoing it breaks something, and
always try the set whose answer should teach the most.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Set
from copy import copy
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from redproof.model.diagnosis import Verdict

T = TypeVar("T", bound=Hashable)

# What is left of the belief in a change when undoing it stays red: it may be one of a joint pair.
STILL_RED = 0.02
EASIER = 0.75
WARMER = 3
MAX_RISK = 0.7
MIN_BITS = 0.1
CONSIDERED = 80


@dataclass
class Guesser(Generic[T]):
    belief: dict[T, float]
    risk: dict[T, float]
    needs: Callable[[T], frozenset[T]]  # a change, and those that must be undone along with it
    green: frozenset[T] | None = None  # the smallest green set so far
    _tried: set[frozenset[T]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._at_start = sum(self.belief.values())

    def guesses(self, wanted: int) -> list[frozenset[T]]:
        """Sets to try at once. None, when guessing no longer pays."""
        found: list[frozenset[T]] = []
        belief = dict(self.belief)
        while len(found) < wanted and sum(belief.values()) > self._at_start * STILL_RED * 1.5:
            guess = self._best(belief)
            if guess is None:
                break
            found.append(guess)
            self._tried.add(guess)
            belief |= {change: belief[change] * STILL_RED for change in guess}
        return found

    def tell(self, undone: frozenset[T], verdict: Verdict, guilty: Set[T] = frozenset()) -> None:
        """`guilty` are the changes that another failure's stack trace points at."""
        self._tried.add(undone)
        if verdict == "red":  # this commit's changes come apart more easily than we feared
            self.risk = {change: risk * EASIER for change, risk in self.risk.items()}
        if verdict == "green":
            if self.green is None or len(undone) < len(self.green):
                self.green = undone
                self.belief = {c: belief for c, belief in self.belief.items() if c in undone}
                self._at_start = sum(self.belief.values())
        elif verdict == "red":
            for change in undone.intersection(self.belief):
                self.belief[change] *= STILL_RED
                self.risk[change] *= 0.1
        else:
            suspects = undone & guilty or undone
            chance = 1 - self._survival(suspects)
            for change in suspects:
                self.risk[change] = min(self.risk[change] / max(chance, 1e-6), MAX_RISK)

    def if_red(self, undone: frozenset[T]) -> "Guesser[T]":
        """A copy that has been told so."""
        other = copy(self)
        other.belief, other._tried = dict(self.belief), set(self._tried)
        other.tell(undone, "red")
        return other

    def warm(self, undone: frozenset[T]) -> None:
        """Undoing these gave another wrong value, so some of them decide that value."""
        if len(undone) > 1:
            for change in undone.intersection(self.belief):
                self.belief[change] *= WARMER
        else:
            self.risk |= dict.fromkeys(undone, 0.95)

    def _survival(self, changes: frozenset[T]) -> float:
        return math.prod(1 - self.risk[change] for change in changes)

    def _best(self, belief: Mapping[T, float]) -> frozenset[T] | None:
        total = sum(belief.values())
        likeliest = sorted(belief, key=belief.__getitem__, reverse=True)[:CONSIDERED]
        groups = [self.needs(change).intersection(belief) for change in likeliest]

        def share(changes: frozenset[T]) -> float:
            return sum(belief[change] for change in changes) / total

        def bits(changes: frozenset[T]) -> float:
            p = min(max(share(changes), 1e-9), 1 - 1e-9)
            learnt = -p * math.log2(p) - (1 - p) * math.log2(1 - p)
            # A green set also spares us removing its bystanders, one run at a time.
            saved = p * math.log2(len(belief) / len(changes)) / 8
            return self._survival(changes) * (learnt + saved)

        groups.sort(
            key=lambda group: share(group) / (math.log(self._survival(group) or 1e-9) - 0.02)
        )
        options, joined = list(groups), frozenset[T]()
        for group in groups:
            joined |= group
            options.append(joined)
        fresh = [option for option in options if option not in self._tried]
        best = max(fresh, key=bits, default=None)
        return best if best and bits(best) >= MIN_BITS else None
