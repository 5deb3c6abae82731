"""At which step of a line did a rate rise, if at any? Bayes' rule, with both rates unknown.

This only guides a search. What it finds is proven by interleaved runs.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from redproof.diagnose.rates import Rise, Sample, total

# The rates that are considered, from one in 1,300 to all but one in 400, evenly by their odds.
_RATES = [1 / (1 + math.exp(-0.6 * at)) for at in range(-12, 11)]
_LOGS = [(math.log(rate), math.log1p(-rate)) for rate in _RATES]
# A rise multiplies the odds of failing by three or more, which is this many places among them.
_LEAST_RISE = 2
# Before any run: that no step raised the rate, and that it was nil before the one that did.
_NO_STEP = 0.4
_WAS_CLEAN = 0.3


class Posterior:
    """`weights[i]` is the belief that the rise is the step from position i to i + 1."""

    def __init__(self, weights: Sequence[float], seen: Mapping[int, Sample]) -> None:
        everything, before = total(seen.values()), Sample()
        fits: list[tuple[float, Rise]] = []
        for start, end in pairwise(sorted({0, *seen, len(weights)})):
            before += seen.get(start, Sample())
            after = Sample(everything.red - before.red, everything.green - before.green)
            fits += [_with_a_rise(before, after)] * (end - start)
        flat, self._rate = _with_one_rate(everything)
        top, scale = max(flat, *(fit for fit, _ in fits)), (1 - _NO_STEP) / sum(weights)
        odds = [w * scale * math.exp(fit - top) for w, (fit, _) in zip(weights, fits, strict=True)]
        none = _NO_STEP * math.exp(flat - top)
        whole = sum(odds) + none
        self.steps, self.no_step = [each / whole for each in odds], none / whole
        self.rises = [rise for _, rise in fits]  # the rates on either side, if it is that step

    @property
    def likeliest(self) -> int:
        return max(range(len(self.steps)), key=self.steps.__getitem__)

    def most_telling(self) -> int:
        """The position whose next run should say most about which step it is."""
        red = self.no_step * self._rate
        noise = self.no_step * _entropy(self._rate)
        for belief, rise in zip(self.steps, self.rises, strict=True):
            red, noise = red + belief * rise.before, noise + belief * _entropy(rise.before)
        told = [_entropy(red) - noise]
        for belief, rise in zip(self.steps, self.rises, strict=True):
            red += belief * (rise.after - rise.before)
            noise += belief * (_entropy(rise.after) - _entropy(rise.before))
            told.append(_entropy(red) - noise)
        return max(range(len(told)), key=told.__getitem__)


@lru_cache(maxsize=1024)
def _entropy(p: float) -> float:
    return -p * math.log(p) - (1 - p) * math.log1p(-p)


@lru_cache(maxsize=1024)
def _likelihoods(seen: Sample) -> tuple[float, list[float]]:
    """Of each rate, as the logarithm of the greatest and each one's share of that."""
    logs = [seen.red * red + seen.green * green for red, green in _LOGS]
    top = max(logs)
    # Thousands of repeats would round the unlikely ones to nothing.
    return top, [max(math.exp(each - top), 1e-100) for each in logs]


def _with_one_rate(seen: Sample) -> tuple[float, float]:
    """The logarithm of how likely the runs are, and the rate to expect."""
    top, shares = _likelihoods(seen)
    rate = sum(share * rate for share, rate in zip(shares, _RATES, strict=True)) / sum(shares)
    return top + math.log(sum(shares) / len(shares)), rate


def _with_a_rise(before: Sample, after: Sample) -> tuple[float, Rise]:
    (old_top, old), (new_top, new) = _likelihoods(before), _likelihoods(after)
    below = accumulate(old)
    below_rates = accumulate(share * rate for share, rate in zip(old, _RATES, strict=True))
    fit = old_rate = new_rate = 0.0
    highs = zip(new[_LEAST_RISE:], _RATES[_LEAST_RISE:], below, below_rates, strict=False)
    for lower, (share, rate, shares, rates) in enumerate(highs, 1):
        clean, each = _WAS_CLEAN * old[0], (1 - _WAS_CLEAN) / lower
        part = share * (clean + each * shares)
        fit, new_rate = fit + part, new_rate + part * rate
        old_rate += share * (clean * _RATES[0] + each * rates)
    likely = old_top + new_top + math.log(fit / (len(_RATES) - _LEAST_RISE))
    return likely, Rise(old_rate / fit, new_rate / fit)
