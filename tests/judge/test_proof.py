"""The toggle and its arithmetic, on a loop whose answers are given beforehand."""

import itertools
from types import SimpleNamespace

import pytest

from redproof.diagnose import overlap
from redproof.diagnose.causes.base import Candidate, Inspection
from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.lookahead import Lookahead
from redproof.diagnose.rates import (
    Rise,
    Sample,
    clean_runs_needed,
    compare,
    describe,
    luck_of,
    percent,
    rate_of,
    total,
)
from redproof.diagnose.toggle import legs, toggle
from redproof.loop.symptom import symptoms
from redproof.loop.world import World
from redproof.model.diagnosis import ToggleStep
from verdict_support import run

RED, OFF, ON = (World(tree, "head", "check") for tree in ("red", "off", "on"))
CODES = {"g": 0, "r": 1, "o": 2}
LOOK = {"redproof_values": "here"}


class Loop:
    """Each world answers with its letters in turn (green, red, other), and then with the last."""

    def __init__(self, off, red, on):
        self._answers = {
            world: itertools.chain(letters, itertools.repeat(letters[-1]))
            for world, letters in ((OFF, off), (RED, red), (ON, on))
        }
        self.trials, self.asked, self.said, self.started = [], [], [], []
        self.lookahead = Lookahead(execute=None)
        self.watcher = SimpleNamespace(found=self.said.append)

    def run(self, world, what, inject=None):
        code = CODES[next(self._answers[world])]
        trial = Trial(run(code=code, seconds={"loop": 0.1234}, summary="looked" * bool(inject)))
        self.trials.append((world, trial))
        self.asked.append((what, inject))
        return trial

    def start(self, world, inject):
        self.started.append((world, inject))

    @property
    def log(self):
        return [("", world, trial) for world, trial in self.trials]

    def past(self, world):
        return [trial for each, trial in self.trials if each == world]

    def discard(self, trials):
        self.trials = [each for each in self.trials if not any(each[1] is t for t in trials)]


@pytest.fixture
def prove(monkeypatch):
    def prove(off="g", red="r", on="r", *, before=(), rate=None, ahead=False, **fields):
        reads_clock, confines = (fields.pop(name, False) for name in ("reads_clock", "confines"))
        monkeypatch.setattr(overlap, "reads_the_clock", lambda _: reads_clock)
        loop = Loop(off, red, on)
        if ahead:
            loop.lookahead.open(1, confines=confines)
        for world in before:
            loop.run(world, "earlier")
        loop.asked.clear()
        inquiry = Inquiry(loop, symptoms(run(code=1), None)[0], RED, RED, rate=rate)
        if fields.pop("own_red", False):
            fields["on"] = ON
        found = Candidate(off=OFF, off_label="off", on_label="on", cause="", key="", **fields)
        return toggle(inquiry, found), loop

    return prove


def watch():
    def read(red, green):
        return tuple((each.outcome.exit_code, each.outcome.summary) for each in (red, green))

    return Inspection(LOOK, read)


def test_the_legs_go_on_until_luck_cannot_explain_them():
    assert [len(legs(reds)) for reds in range(5)] == [7, 6, 5, 5, 5]
    assert legs(0) == ["green", "red"] * 3 + ["green"]
    assert len(legs(1, luck=1 / 64)) == 6
    assert len(legs(0, luck=1 / 64)) == 7
    assert len(legs(50)) == 5


def test_a_steady_cause_is_switched_off_and_on_in_fresh_runs(prove):
    proof, loop = prove(before=[RED, RED, OFF])
    green, red = ToggleStep("off", "green", 1, 0, 0.12), ToggleStep("on", "red", 1, 1, 0.12)
    assert (proof.holds, proof.steps, proof.values) == (True, (green, red) * 2 + (green,), ())
    assert proof.transcript == "green, red, green, red, green"
    assert loop.asked[:2] == [("the proof, off", None), ("the proof, on", None)]


@pytest.mark.parametrize(
    ("off", "red", "transcript"),
    [
        ("r", "r", "red"),
        ("o", "r", "other"),
        ("g", "g", "green, green"),
        ("go", "r", "green, red, other"),
    ],
)
def test_one_leg_that_goes_otherwise_ends_the_proof(prove, off, red, transcript):
    proof, _ = prove(off, red)
    assert (proof.holds, proof.transcript) == (False, transcript)
    assert proof.holds is False


def test_a_red_side_that_was_picked_for_its_answer_brings_no_runs_along(prove):
    def length(**fields):
        return len(prove(before=[ON, ON, RED, RED], pinned=True, **fields)[0].steps)

    flaky = rate_of(10, 20)
    assert (length(own_red=True), length(rate=flaky), length(own_red=True, rate=flaky)) == (5, 5, 7)
    assert not prove(on="g", own_red=True)[0].holds


def test_values_are_looked_at_only_after_three_bare_legs(prove):
    proof, loop = prove(watch=watch())
    assert [inject for _, inject in loop.asked] == [None, None, None, LOOK, LOOK, None, None]
    assert proof.values == ((1, "looked"), (0, "looked"))


def test_a_look_that_upsets_the_loop_is_done_without(prove):
    proof, _ = prove(red="ror", watch=watch())
    assert (proof.holds, proof.values) == (True, ((1, ""), (0, "looked")))


def test_the_legs_after_the_third_start_ahead_once_each_side_was_seen_alone(prove):
    proof, loop = prove(before=[RED, RED, OFF], ahead=True, watch=watch())
    assert (proof.holds, proof.transcript) == (True, "green, red, green, red, green")
    assert loop.started == [(OFF, LOOK), (RED, LOOK)]
    assert proof.values == ((1, "looked"), (0, "looked"))


@pytest.mark.parametrize(
    "fields",
    [
        {"before": [RED], "ahead": True},
        {"before": [RED, OFF], "ahead": False},
        {"before": [RED, OFF], "ahead": True, "reads_clock": True},
    ],
)
def test_other_legs_go_one_at_a_time_and_get_no_second_chance(prove, fields):
    proof, loop = prove("ggo", **fields)
    assert (proof.holds, loop.started, loop.said) == (False, [], [])


def test_a_leg_that_another_run_may_have_upset_is_no_verdict_and_costs_its_luck(prove):
    proof, loop = prove("ggrg", before=[RED, RED, OFF], ahead=True)
    assert (proof.holds, len(proof.steps), len(loop.past(OFF))) == (True, 8, 5)
    assert "one at a time" in loop.said[0]
    assert not loop.lookahead.is_open


def test_a_confined_leg_that_goes_otherwise_ends_the_proof(prove):
    proof, loop = prove("ggog", before=[RED, RED, OFF], ahead=True, confines=True)
    assert (proof.holds, proof.transcript, len(loop.started)) == (False, "green, red, other", 2)


def test_a_flakes_cure_needs_all_the_clean_runs_that_its_rate_asks_for(prove):
    proof, loop = prove(rate=rate_of(10, 20))
    assert proof.holds
    assert proof.steps == (
        ToggleStep("off", "green", 15, 0, 1.85),
        ToggleStep("on", "red", 15, 15, 1.85),
    )
    assert proof.transcript == "red in 0 of 15 off, red in 15 of 15 on"
    assert {what for what, _ in loop.asked} == {"the proof, off", "the proof, on"}
    assert prove(rate=rate_of(6, 150))[0].steps[0].runs > 300


def test_one_failure_refutes_a_cure_but_not_a_cause_of_the_rate(prove):
    flaky = rate_of(10, 20)
    assert not prove("grg", rate=flaky)[0].holds
    assert prove("grg", rate=flaky, partial=True)[0].holds
    assert not prove(on="g", own_red=True, rate=flaky)[0].holds


@pytest.mark.parametrize(("off", "verdict"), [("o", "other"), ("gggo", "green"), ("goog", "green")])
def test_a_side_that_mostly_cannot_be_judged_is_not_called_green(prove, off, verdict):
    assert prove(off, rate=rate_of(10, 20))[0].steps[0].verdict == verdict


def compared(before, after, **options):
    """Each side answers with its letters in turn, and then with the last."""
    order = []

    def side(name, letters):
        answers = itertools.chain(letters, itertools.repeat(letters[-1]))
        verdicts = {"g": "green", "r": "red", "o": "other"}
        return lambda: order.append(name) or Sample.of(verdicts[next(answers)])

    return compare(side("b", before), side("a", after), **options), "".join(order)


@pytest.mark.parametrize(
    ("before", "after", "falls", "pairs"),
    [
        ("r", "g", True, 8),
        ("gr", "rg", True, 14),
        ("ggggr", "rrrrg", True, 24),
        ("rrg" * 60, "ggr" * 60, True, 125),
        ("r", "r", False, 300),
        ("g", "g", False, 300),
        ("g", "r", False, 6),
        ("r", "o", False, 3),
        ("o", "g", False, 3),
        ("r", "oog", True, 10),
        ("g", "ggggo", False, 8),
        ("ggr", "oog", True, 17),
    ],
)
def test_when_a_comparison_of_rates_ends(before, after, falls, pairs):
    found, _ = compared(before, after)
    assert found.falls is falls and found.pairs == pairs


def test_a_comparison_takes_its_sides_in_no_fixed_order():
    found, order = compared("r", "g")
    assert (str(found), order) == ("before: 8 of 8; after: 0 of 8", "ababbabaabbaabba")
    assert compared("r", "g", most_pairs=0)[0].falls is False
    assert compared("r", "grg", to_nothing=True)[0].pairs == 2
    assert str(compared("g", "r")[0]) == "before: 0 of 6; after: 6 of 6"


def test_a_side_that_repeats_its_test_is_compared_by_its_share():
    assert compare(lambda: Sample(2, 1), lambda: Sample(3, 7)).falls
    assert not compare(lambda: Sample(3, 7), lambda: Sample(2, 1)).falls


def test_runs_are_put_down_to_a_rate_only_once_that_is_clear():
    rise = Rise(0.2, 0.6)
    samples = (Sample(4), Sample(5), Sample(0, 7), Sample(0, 8), Sample(6, 2))
    assert list(map(rise.verdict_on, samples)) == [None, "red", None, "green", None]


def test_the_figures_of_a_rate():
    rate = rate_of(6, 20)
    assert (rate.red, rate.runs, rate.low, rate.high) == (6, 20, 0.118932, 0.542789)
    assert describe(rate) == "red in 6 of 20 runs (95% interval 12% to 54%)"
    assert (rate_of(0, 10).low, rate_of(1, 1).low) == (0, 0.025)
    assert (clean_runs_needed(rate), clean_runs_needed(rate_of(6, 20, 10))) == (37, 4)
    assert [percent(each) for each in (0, 0.001245, 0.0199, 0.025)] == ["0%", "0.12%", "2%", "2%"]
    assert luck_of(3, 1) == 27 / 256
    assert total([Sample(1, 2), Sample(3, 4)]) == Sample(4, 6)
