"""Ask the gate from outside a chain, on what every runner knows."""

from functools import partial

from msgspec.structs import replace

from redproof.chain.classify import classify
from redproof.git.command import Git
from redproof.memory.remote import Unreachable
from redproof.memory.state_branch import preview
from redproof.memory.store import Memory
from redproof.model.gate import Decision


def ask_gate(
    git: Git,
    *,
    cause: str,
    cause_key: str | None,
    proven: bool,
    patch: str | None,
    reasoning: str = "",
) -> Decision:
    """Writes nothing in the working tree, so it reads the state branch without pulling it."""
    memory = Memory.open(git)
    decide = partial(
        classify,
        git,
        cause=cause,
        cause_key=cause_key,
        proven=proven,
        patch=patch,
        reasoning=reasoning,
    )
    try:
        with preview(memory) as latest:
            return decide(latest)
    except Unreachable as error:
        decision = decide(memory)
        if decision.decision != "proceed":
            return decision
        reason = f"The breaker may have tripped on another runner. {error}"
        return replace(decision, decision="stop", stop_reason="error", reason=reason)
