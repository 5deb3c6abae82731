"""The patch that the diagnosis proved: a tool's own fix, a constraint, or an undoing."""

from dataclasses import dataclass

from redproof.model.diagnosis import Diagnosis
from redproof.repair.proposers.base import Declined, Proposal, Task

_APPROACHES = {"fixer": "The tool's own fixer", "dependency": "Constraining the package"}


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
        approach = _APPROACHES.get(task.diagnosis.mechanism or "", "Undoing the proven hunks")
        return Proposal(task.diagnosis.patch, approach)
