"""Whatever is claimed of a generated repository is true. A benchmark tries more seeds."""

import pytest
from msgspec.structs import replace

from planted import CAUSES, Planted, trial
from redproof.model.diagnosis import Evidence


@pytest.mark.parametrize("seed", [1, 2, 5, 9, 46], ids=lambda seed: CAUSES[seed % len(CAUSES)])
def test_nothing_false_is_said_of_a_planted_cause(tmp_path, seed):
    planted, found, false = trial(tmp_path, seed)
    assert not false, planted.story
    assert found.commit == planted.culprit


def test_false_claims_are_noticed(tmp_path, monkeypatch):
    diagnose = Planted.diagnose

    def lie(planted):
        found = diagnose(planted)
        quote = Evidence(planted.check, 1, 1, "made up")
        return replace(found, commit="0" * 40, evidence=(quote,), patch=found.patch[:-9])

    monkeypatch.setattr(Planted, "diagnose", lie)
    said = " ".join(trial(tmp_path, 0)[2])
    assert all(claim in said for claim in ("to blame", "the quote", "the evidence", "it green"))
