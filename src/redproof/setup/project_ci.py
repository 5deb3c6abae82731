"""Which of the project's workflows the sweeper follows."""

from pathlib import PurePosixPath

from redproof.forge.base import ForgeKind
from redproof.forge.workflows.files import Workflows

_BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "workflow_run", "repository_dispatch")


def names_of(workflows: Workflows, kind: ForgeKind) -> tuple[str, ...]:
    names = {
        each.name or (each.path if kind == "github" else PurePosixPath(each.path).name)
        for each in workflows.found
        if any(event in _BRANCH_EVENTS for event in each.triggers)
    }
    return tuple(sorted(names))
