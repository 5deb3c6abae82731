"""How sure a count of runs lets us be."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from redproof.model.diagnosis import Rate, Verdict

# A proof may come about by luck less often than this.
LUCK = 0.01
# Each end of a rate's interval is wrong at most this often, which makes it a 95% interval.
TAIL = 0.025
MAX_PAIRS = 300

# Where just one run of a pair is red, how often it may be the `before` one; and our stake on each.
_BETS = {1.0: 0.4, 0.9: 0.3, 0.75: 0.2, 0.6: 0.1}
# A comparison is given up once "no difference" is this many times as likely as a clear one.
_CLEAR, _HOPELESS = 0.75, 50
_MAX_UNJUDGED = 3
# Runs are of one of two rates once that is this many times as likely as the other.
_CLEARLY = 200


@dataclass(frozen=True)
class Sample:
    """How often the failure showed, and how often its check passed. Neither, in an `other` run."""

    red: int = 0
    green: int = 0

    @classmethod
    def of(cls, verdict: Verdict) -> "Sample":
        return cls(int(verdict == "red"), int(verdict == "green"))

    @property
    def judged(self) -> int:
        return self.red + self.green

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.red + other.red, self.green + other.green)


def total(samples: Iterable[Sample]) -> Sample:
    return sum(samples, Sample())


@dataclass(frozen=True)
class Rise:
    """A rate before some change, and after it."""

    before: float
    after: float

    def verdict_on(self, seen: Sample) -> Verdict | None:
        """Green if the runs are of the lower rate, red if of the higher; None while unclear."""
        evidence = seen.red * math.log(self.after / self.before)
        evidence += seen.green * math.log((1 - self.after) / (1 - self.before))
        if abs(evidence) < math.log(_CLEARLY):
            return None
        return "red" if evidence > 0 else "green"


@dataclass(frozen=True)
class Comparison:
    before: Sample
    after: Sample
    pairs: int  # each side ran this often
    falls: bool  # `after` is red less often, at the level LUCK

    def __str__(self) -> str:
        before, after = (f"{side.red} of {side.judged}" for side in (self.before, self.after))
        return f"before: {before}; after: {after}"


def compare(
    before: Callable[[], Sample],
    after: Callable[[], Sample],
    *,
    most_pairs: int = MAX_PAIRS,
    least_pairs: int = 0,
    to_nothing: bool = False,
) -> Comparison:
    """Run two sides in pairs until `after` is shown to be red less often, or that is hopeless.

    A coin says which side of a pair goes first. So if the side makes no difference, each is as
    likely to be the redder one, however the rate drifts. Betting on `before` then multiplies the
    stake by 1 / LUCK with a chance of at most LUCK, at whatever time we stop (Ville's inequality).

    With `to_nothing`, one red run of `after` ends it.
    """
    coin = random.Random(0)
    befores, afters = Sample(), Sample()
    pairs = wins = losses = unjudged = 0
    falls = False
    while pairs < most_pairs and not (falls and pairs >= least_pairs):
        if coin.random() < 0.5:
            was, now = before(), after()
        else:
            now, was = after(), before()
        befores, afters, pairs = befores + was, afters + now, pairs + 1
        # A run that cannot be judged never speaks for the change.
        then, since = was.red / (was.judged or 1), now.red / now.judged if now.judged else 1
        wins, losses = wins + (then > since), losses + (then < since)
        unjudged += not (was.judged and now.judged)
        falls = sum(stake * _gain(p, wins, losses) for p, stake in _BETS.items()) >= 1 / LUCK
        is_hopeless = _gain(_CLEAR, wins, losses) < 1 / _HOPELESS or (to_nothing and now.red)
        if is_hopeless or unjudged >= max(_MAX_UNJUDGED, pairs / 2):
            return Comparison(befores, afters, pairs, falls=False)
    return Comparison(befores, afters, pairs, falls)


def _gain(p: float, wins: int, losses: int) -> float:
    return (2 * p) ** wins * (2 - 2 * p) ** losses


def rate_of(red: int, runs: int, repeats: int = 1) -> Rate:
    """The exact (Clopper-Pearson) interval; approximations fail at the counts we can afford."""
    low = _lower_bound(red, runs)
    high = 1 - _lower_bound(runs - red, runs)
    return Rate(red=red, runs=runs, low=round(low, 6), high=round(high, 6), repeats=repeats)


def clean_runs_needed(rate: Rate) -> int:
    """The least n with (1 - p)^n < LUCK, for the lowest p that the measurement allows."""
    return math.floor(math.log(LUCK) / math.log1p(-rate.low) / rate.repeats) + 1


def luck_of(red: int, green: int) -> float:
    """The best chance that a flake of any rate has of being red and green just when we ask."""
    p = red / (red + green)
    return p**red * (1 - p) ** green


def describe(rate: Rate) -> str:
    return f"{rate} (95% interval {percent(rate.low)} to {percent(rate.high)})"


def percent(rate: float) -> str:
    return f"{rate:.0%}" if rate >= 0.02 or not rate else f"{100 * rate:.2g}%"


def _lower_bound(hits: int, runs: int) -> float:
    if hits == 0:
        return 0.0
    ways = {
        k: math.lgamma(runs + 1) - math.lgamma(k + 1) - math.lgamma(runs - k + 1)
        for k in range(hits, runs + 1)
    }
    low, high = 0.0, 1.0
    for _ in range(30):
        p = (low + high) / 2
        hit, miss = math.log(p), math.log1p(-p)
        at_least = sum(math.exp(way + k * hit + (runs - k) * miss) for k, way in ways.items())
        low, high = (p, high) if at_least < TAIL else (low, p)
    return low
