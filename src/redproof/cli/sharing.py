"""With a state branch, a person's command starts from the latest state and sends what it did."""

from collections.abc import Iterator
from contextlib import contextmanager

from redproof.cli.output import show_error
from redproof.errors import BadInput, RedproofError
from redproof.git.command import Git
from redproof.memory import state_branch
from redproof.memory.remote import Unreachable
from redproof.memory.store import Memory


def latest(git: Git) -> Memory:
    """Offline, this clone's copy serves: no repair is delivered without the branch anyway."""
    memory = Memory.open(git)
    if _is_on(memory):
        try:
            state_branch.pull(memory)
        except Unreachable as error:
            show_error(RedproofError(error.problem, "Going on with this clone's copy."))
    return memory


def send(memory: Memory, *, required: bool = True) -> None:
    try:
        if _is_on(memory):
            state_branch.sync(memory)
    except Unreachable as error:
        unsent = Unreachable(
            f"It is saved in this clone only. {error.problem}",
            "Run `redproof sync` when the remote takes a push.",
        )
        if required:
            raise unsent from None
        show_error(unsent)


@contextmanager
def shared(git: Git, *, required: bool = True) -> Iterator[Memory]:
    """`required`: it is a decision, and the person must know if no runner will see it."""
    memory = latest(git)
    yield memory
    send(memory, required=required)


def _is_on(memory: Memory) -> bool:
    try:
        return state_branch.is_on(memory)
    except BadInput:
        # Memory works without the settings, unless they are what would say where to send it.
        if state_branch.was_used(memory):
            raise
        return False
