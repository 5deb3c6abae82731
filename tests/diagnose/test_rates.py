import itertools
import math
import random

import pytest

from redproof.diagnose.causes.code.rise import RiseSearch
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


def search(rate_at, today, seed, length=40):
    """`rate_at` gives None where the test cannot run."""
    rng = random.Random(seed)

    def run(at):
        return Sample() if rate_at(at) is None else flake(rng, rate_at(at))()

    searching = RiseSearch([1] * length, run, today, runs_left=500)
    step = searching.find([length - 4, length - 16, 0])
    return (step.before, step.after) if step else searching.is_settled


@pytest.mark.parametrize(
    ("rate_at", "today", "answer"),
    [
        (lambda at: 1 if at >= 13 else 0.2, Sample(10, 0), (12, 13)),
        (lambda at: 0.6 if at == 40 else 0.05, Sample(6, 4), (39, 40)),
        (lambda at: 0.3, Sample(3, 7), True),
        (lambda at: None if at < 10 else 0.5, Sample(5, 5), True),
        (lambda at: 0.1 if at < 8 else 1 if at > 9 else None, Sample(10, 0), (7, 10)),
        (lambda at: 0 if 20 < at < 38 else 1, Sample(10, 0), (37, 38)),
    ],
    ids=["a break", "flakier", "no commit", "too old to run", "a gap", "always red long ago"],
)
def test_the_search_finds_where_the_rate_rose_or_that_it_did_not(rate_at, today, answer):
    assert [search(rate_at, today, seed) for seed in range(3)] == [answer] * 3
