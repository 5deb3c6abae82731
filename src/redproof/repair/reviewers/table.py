"""The reviewers that the settings name. Every one of them must pass a diff."""

from collections.abc import Iterable

from redproof.config import Settings
from redproof.memory.store import Memory
from redproof.repair.reviewers import command
from redproof.repair.reviewers.base import Reviewer

_KINDS = (command,)


def reviewers_for(sources: Iterable[Settings], memory: Memory) -> list[Reviewer]:
    members = (kind.from_settings(settings, memory) for settings in sources for kind in _KINDS)
    return list({member.name: member for member in members if member}.values())
