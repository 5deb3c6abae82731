"""Real output of runners that may not be installed, for the projects of test_real_runners.py."""

import json
from pathlib import Path

import pytest

from redproof.config import TriageSettings
from redproof.loop.judge import judge
from redproof.loop.narrowing import narrow
from redproof.loop.outcome import read_outcome
from redproof.loop.symptom import symptoms
from redproof.loop.world import Run, World

RECORDED = json.loads((Path(__file__).parent / "outputs.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("runner", RECORDED)
def test_only_a_real_pass_is_green(tmp_path, runner):
    def read(variant):
        command, code, lines = RECORDED[runner][variant]
        log = tmp_path / variant
        log.write_text("\n".join(lines), encoding="utf-8")
        run = Run(World("", "", command), "loop", code, 0, log, tmp_path, tmp_path)
        return read_outcome(run, TriageSettings())

    red = read("whole")
    [symptom] = symptoms(red, None)
    assert narrow(red.command, symptom, red) == read("failing").command
    verdicts = {"failing": "red", "fixed": "green", "deleted": "other", "skipped": "other"}
    assert {variant: judge(symptom, read(variant)).verdict for variant in verdicts} == verdicts
