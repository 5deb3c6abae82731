"""The reviewers that the settings name. Every one of them must pass a diff."""

from collections.abc import Iterable

from redproof.config import Settings
from redproof.memory.store import Memory
from redproof.repair.reviewers import command, model
from redproof.repair.reviewers.base import Reviewer

_KINDS = (command.from_settings, model.from_settings)


def reviewers_for(sources: Iterable[Settings], memory: Memory) -> list[Reviewer]:
    members: list[Reviewer] = []
    for settings in sources:
        named = (kind(settings, memory) for kind in _KINDS)
        members += [member for member in named if member and member not in members]
    return members
