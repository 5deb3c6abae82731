"""The patch that the diagnosis proved: a tool's own fix, or the undoing of a change."""

from dataclasses import dataclass

from redproof.model.diagnosis import Diagnosis
from redproof.repair.proposers.base import Declined, Proposal, Task

_APPROACHES = {"fixer": "The tool's own fixer", "undo": "Undoing the proven hunks"}


@dataclass(frozen=True)
class Proven:
    kind: str
    model: None = None

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> "Proven":
        return cls("fixer" if diagnosis.mechanism == "fixer" else "undo")

    def propose(self, task: Task) -> Proposal | Declined:
        if not task.diagnosis.patch:
            return Declined("the cause is not a change to this repository's files")
        return Proposal(task.diagnosis.patch, _APPROACHES[self.kind])
