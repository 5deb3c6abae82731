import asyncio
from pathlib import Path

import pytest

pytest.importorskip("temporalio")

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from redproof.fleet.workflows import WORKFLOWS

SAMPLES = (Path(__file__).parent / "samples/histories-1.jsonl").read_text().splitlines()


@pytest.mark.parametrize("sample", SAMPLES, ids=["beat", "cooldown", "quota"])
def test_a_workflow_that_the_first_release_began_can_be_carried_on(sample):
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=UnsandboxedWorkflowRunner())
    history = WorkflowHistory.from_json("sample", sample)
    assert asyncio.run(replayer.replay_workflow(history)).replay_failure is None
