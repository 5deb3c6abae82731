"""How sure a count of runs lets us be."""

import math

from redproof.model.diagnosis import Rate

# A proof may come about by luck less often than this.
LUCK = 0.01
# Each end of a rate's interval is wrong at most this often, which makes it a 95% interval.
TAIL = 0.025


def rate_of(red: int, runs: int) -> Rate:
    """The exact (Clopper-Pearson) interval; approximations fail at the counts we can afford."""
    low = _lower_bound(red, runs)
    high = 1 - _lower_bound(runs - red, runs)
    return Rate(red=red, runs=runs, low=round(low, 6), high=round(high, 6))


def clean_runs_needed(rate: Rate) -> int:
    """The least n with (1 - p)^n < LUCK, for the lowest p that the measurement allows."""
    return math.floor(math.log(LUCK) / math.log1p(-rate.low)) + 1


def luck_of(red: int, green: int) -> float:
    """The best chance that a flake of any rate has of being red and green just when we ask."""
    p = red / (red + green)
    return p**red * (1 - p) ** green


def describe(rate: Rate) -> str:
    return f"red in {rate.red} of {rate.runs} runs (95% interval {rate.low:.0%} to {rate.high:.0%})"


def _lower_bound(hits: int, runs: int) -> float:
    if hits == 0:
        return 0.0
    low, high = 0.0, 1.0
    for _ in range(40):
        p = (low + high) / 2
        at_least = sum(
            math.comb(runs, k) * p**k * (1 - p) ** (runs - k) for k in range(hits, runs + 1)
        )
        low, high = (p, high) if at_least < TAIL else (low, p)
    return low
