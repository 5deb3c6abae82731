import math

from hypothesis import given
from hypothesis import strategies as st

from redproof.diagnose.causes.code.guesses import Guesser
from redproof.diagnose.rates import clean_runs_needed, luck_of, rate_of
from redproof.diagnose.search import boundary, minimal, trim
from redproof.diagnose.toggle import legs

WEIGHTS = st.lists(st.floats(1e-6, 100), min_size=1, max_size=40)
JOBS = st.sampled_from([1, 3])


@given(WEIGHTS, st.data(), JOBS)
def test_boundary_finds_the_step_whatever_the_weights_say(weights, data, jobs):
    first_red = data.draw(st.integers(1, len(weights)))
    asked = []

    def is_past(at):
        asked.append(at)
        return at >= first_red

    assert boundary(weights, is_past, jobs) == (first_red - 1, first_red)
    assert len(asked) == len(set(asked))


@given(WEIGHTS, st.data(), JOBS)
def test_boundary_spans_only_untestable_positions(weights, data, jobs):
    first_red = data.draw(st.integers(1, len(weights)))
    broken = data.draw(st.sets(st.integers(1, 39), max_size=5))
    low, high = boundary(weights, lambda at: None if at in broken else at >= first_red, jobs)
    assert low < first_red <= high
    assert set(range(low + 1, high)) <= broken


def test_a_good_guess_costs_two_probes_and_a_long_broken_stretch_few():
    asked = []
    weights = [1000 if step == 700 else 0.001 for step in range(1000)]
    boundary(weights, lambda at: asked.append(at) or at > 700)
    assert sorted(asked) == [700, 701]

    asked.clear()
    found = boundary([1] * 1000, lambda at: asked.append(at) or {0: False, 3: True}.get(at // 250))
    assert found == (249, 750)
    assert len(asked) < 30


@given(WEIGHTS, st.data(), JOBS)
def test_minimal_returns_exactly_the_jointly_needed_set(weights, data, jobs):
    items = range(len(weights))
    needed = data.draw(st.frozensets(st.sampled_from(items), min_size=1, max_size=4))
    assert minimal(items, needed.issubset, weight=weights.__getitem__, jobs=jobs) == needed


@given(st.integers(1, 10), st.randoms(use_true_random=False), JOBS, st.booleans())
def test_no_single_difference_can_be_spared_even_from_an_arbitrary_probe(size, rng, jobs, trims):
    everything = frozenset(range(size))
    salt = rng.getrandbits(32)

    def is_green(chosen):
        return chosen == everything or bool(chosen and hash((salt, *sorted(chosen))) % 3 == 0)

    if trims:
        found = trim(sorted(everything), is_green, complete=frozenset, jobs=jobs)
    else:
        found = minimal(everything, is_green, jobs=jobs)
    assert is_green(found)
    assert not any(is_green(found - {item}) for item in found)


def test_many_spare_differences_that_seem_to_need_each_other_go_in_few_probes():
    everything, probes = frozenset(range(100)), []

    def is_green(chosen):
        probes.append(chosen)
        return 0 in chosen

    assert trim(range(100), is_green, complete=lambda _: everything) == {0}
    assert len(probes) < 25


def test_minimal_says_so_when_nothing_is_green():
    assert minimal(range(9), lambda chosen: False) is None
    assert minimal([], lambda chosen: True) is None


def test_the_scout_finds_the_cause_among_changes_that_break_things():
    breaking, cause = {0, 1, 2}, 11
    guesser = Guesser(
        dict.fromkeys(range(24), 1.0), dict.fromkeys(range(24), 0.1), lambda c: frozenset([c])
    )
    probes = 0
    while guesses := guesser.guesses(1):
        probes += 1
        undone = guesses[0]
        verdict = "other" if undone & breaking else "green" if cause in undone else "red"
        guesser.tell(undone, verdict, breaking)
    assert guesser.green == {cause}
    assert probes <= 10


def test_the_interval_is_the_exact_one():
    rate = rate_of(6, 20)
    assert (round(rate.low, 4), round(rate.high, 4)) == (0.1189, 0.5428)
    assert (rate_of(0, 10).low, rate_of(10, 10).high) == (0, 1)


@given(st.integers(1, 60), st.integers(0, 60))
def test_clean_runs_are_the_fewest_that_luck_cannot_explain(red, green):
    rate = rate_of(red, red + green)
    runs = clean_runs_needed(rate)
    assert (1 - rate.low) ** runs < 0.01 <= (1 - rate.low) ** (runs - 1)


@given(st.integers(0, 5), st.floats(0.001, 0.999))
def test_no_flake_fakes_a_steady_toggle_once_in_a_hundred(reds_before, p):
    plan = legs(reds_before)
    red, green = reds_before + plan.count("red"), plan.count("green")
    assert plan[:3] == ["green", "red", "green"]
    assert p**red * (1 - p) ** green < 0.01
    assert math.isclose(luck_of(1, 1), 0.25)
