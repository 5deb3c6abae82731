"""The kinds of attempt that are available for one incident, cheapest first."""

from redproof.config import Settings
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import Incident
from redproof.repair.proposers import agent, model
from redproof.repair.proposers.base import Proposer
from redproof.repair.proposers.proven import Proven
from redproof.repair.proposers.remembered import Remembered


def proposers_for(
    diagnosis: Diagnosis, matched: Incident | None, settings: Settings, memory: Memory
) -> list[Proposer]:
    members: list[Proposer | None] = [
        Remembered(matched.id, memory.read_diff(matched), settings.loop.tests) if matched else None,
        Proven.of(diagnosis),
        model.from_settings(settings, memory),
        agent.from_settings(settings, memory),
    ]
    return [member for member in members if member]
