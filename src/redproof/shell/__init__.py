"""Read shell lines without running them."""

from redproof.shell.pushes import push_targets
from redproof.shell.suspects import commands
from redproof.shell.words import MAX_NESTING, TooDeep

__all__ = ["MAX_NESTING", "TooDeep", "commands", "push_targets"]
