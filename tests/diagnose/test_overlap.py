"""Two runs at once never turn a verdict."""

import pytest

from diagnose_support import diagnosis_of
from redproof.diagnose import overlap, toggle
from redproof.diagnose.rates import LUCK, luck_of
from redproof.diagnose.toggle import paired_legs


@pytest.fixture
def red(repo, monkeypatch):
    monkeypatch.setattr(overlap, "has_idle_cores", lambda: True)
    monkeypatch.setattr(overlap, "_pays", lambda *_: True)
    repo.commit({"switch": "on\n"})
    repo.culprit = repo.commit({"switch": "off\n"})
    return repo


def legs_of(red, loop, **options):
    found = diagnosis_of(red, loop, **options)
    assert (found["status"], found["commit"]) == ("proven", red.culprit)
    return [step["runs"] for step in found["toggle"]]


def test_legs_go_in_pairs_unless_the_user_or_a_fixed_path_forbids_it(red, tmp_path):
    assert legs_of(red, "grep -q on switch") == [2, 2, 1]
    assert legs_of(red, "grep -q on switch", jobs=1) == [1] * 5
    assert legs_of(red, f"cp switch - 2>{tmp_path}/log; grep -q on switch") == [1] * 5


def test_runs_that_get_in_each_others_way_unseen_go_one_at_a_time(red, tmp_path, monkeypatch):
    port = tmp_path / "port"

    def with_the_port_taken(work, items, jobs):
        """Whoever comes second fails, and just as the bug does."""
        first = work(items[0])
        port.touch()
        second = work(items[1])
        port.unlink()
        return [first, second]

    monkeypatch.setattr(overlap, "_shares", lambda *_: False)
    monkeypatch.setattr(toggle, "in_parallel", with_the_port_taken)
    legs = legs_of(red, f"sh -c 'grep -q on switch && test ! -e {port}'")
    assert set(legs) == {1}
    assert len(legs) > 5  # a flake has had one chance at the proof already


@pytest.mark.parametrize("reds_before", range(6))
def test_pairs_keep_the_bound_on_luck(reds_before):
    runs = [verdict for verdict, number in paired_legs(reds_before) for _ in range(number)]
    assert luck_of(reds_before + runs.count("red"), runs.count("green")) < LUCK
