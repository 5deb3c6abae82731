import itertools
import math
import random

import pytest

from redproof.diagnose.rates import Sample, compare, rate_of


def flake(rng, rate):
    return lambda: Sample.of("red" if rng.random() < rate else "green")


def always(verdict):
    return lambda: Sample.of(verdict)


def test_a_fix_is_shown_by_eight_failures_without_it_and_none_with_it():
    rates = compare(always("red"), always("green"))
    assert (rates.falls, str(rates)) == (True, "before: 8 of 8; after: 0 of 8")
    assert not compare(always("red"), always("green"), most_pairs=7).falls
    assert compare(always("red"), always("green"), least_pairs=40).pairs == 40


@pytest.mark.parametrize(("before", "after"), [(0.3, 0), (1, 0.3), (0.65, 0.3)])
def test_a_fall_is_nearly_always_shown(before, after):
    rng = random.Random(1)
    assert sum(compare(flake(rng, before), flake(rng, after)).falls for _ in range(100)) >= 96


@pytest.mark.parametrize(
    "rate_at",
    [
        lambda run: 0.5,
        lambda run: 0.9 if run < 25 else 0.05,
        lambda run: 0.5 + 0.5 * math.sin(run / 5),
        lambda run: run % 2,
        lambda run: run % 3 == 0,
    ],
    ids=["steady", "load ends", "waves", "alternating", "every third"],
)
def test_like_sides_seldom_differ_however_the_rate_drifts(rate_at):
    rng, falls = random.Random(1), 0
    for _ in range(300):
        runs = itertools.count(rng.randrange(6))

        def run(runs=runs):
            return flake(rng, rate_at(next(runs)))()

        falls += compare(run, run).falls
    assert falls <= 3


def test_a_side_that_cannot_be_judged_is_no_cure():
    rates = compare(always("red"), always("other"))
    assert (rates.falls, rates.pairs) == (False, 3)


def test_an_interval_is_exact_for_thousands_of_repeats():
    rate = rate_of(0, 5000)
    assert rate.high == pytest.approx(1 - 0.025 ** (1 / 5000), abs=1e-6)


def test_one_failure_ends_a_comparison_that_asks_for_none():
    after = iter(["green", "green", "red"])
    rates = compare(always("red"), lambda: Sample.of(next(after)), to_nothing=True)
    assert (rates.falls, str(rates)) == (False, "before: 3 of 3; after: 1 of 3")
