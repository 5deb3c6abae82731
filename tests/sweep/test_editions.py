"""State from a release whose readers took less of an error into its message and signature."""

import json

import pytest

from forge_support import PASS
from sweep_support import classes, failing, sha


@pytest.mark.parametrize(("error", "is_known"), [("assert 3 == 4", True), ("assert 3 == 5", False)])
def test_its_flake_evidence_holds_for_that_very_error_alone(clone, hub, error, is_known):
    hub.rerun(hub.add_run(sha(1), {"test": failing()}), {"test": PASS})
    (flake,) = clone.sweep().failures
    stored = clone.memory.read_state("sweeper.json").decode()
    for number, signature in enumerate((flake.signature, *flake.errors)):
        stored = stored.replace(signature, f"v1:{number:016}")
    state = json.loads(stored)
    (reading,) = state["watches"][0]["readings"].values()
    del reading["edition"]
    reading["failures"][0]["message"] = "assert 3"
    clone.memory.write_state("sweeper.json", json.dumps(state).encode())

    hub.add_run(sha(2), {"test": failing(error=error)})
    found = clone.sweep()
    assert (found.failures[0].signature == f"v1:{0:016}") == is_known
    assert classes(found) == [("real", "test")] * (not is_known) + [("flaky", "test")]
