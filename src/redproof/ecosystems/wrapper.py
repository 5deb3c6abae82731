"""What stands in front of a runner, such as tox, make or a package script."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from redproof.ecosystems.site import Site
from redproof.shell.edits import spelled
from redproof.shell.words import Word


@dataclass(frozen=True)
class Command:
    """One command of a line that has been run."""

    line: str
    words: tuple[Word, ...]
    folder: str  # where it ran, from the root
    site: Site
    output: str  # of the whole line

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    def without(self, dropped: Iterable[Word] = ()) -> str:
        """As it was typed."""
        gone = set(dropped)
        return spelled(self.line, [word for word in self.words if word not in gone])


@dataclass(frozen=True)
class Route:
    """A command to put in another's place, which gives arguments to the runner behind it."""

    start: str
    # What follows `start`: the arguments; the same as one value for make; the whole call, edited;
    # or an assignment to the runner's variable, as one word.
    takes: Literal["arguments", "value", "call", "variable"] = "arguments"
    call: str = ""  # the command that gets them, if it is known
    folder: str | None = None  # where that runs, from the root, if it is known


@dataclass(frozen=True)
class Script:
    """A shell line that stands for a wrapper's command."""

    line: str
    folder: str  # where it runs, from the root


@dataclass(frozen=True, kw_only=True)
class Wrapper:
    # Best first. Each is only a guess, until a run shows that it works.
    routes: Callable[[Command], Iterable[Route]] = lambda command: ()
    # After a failure: all that it was to run from the part that failed on, if that is sure.
    script: Callable[[Command], Script | None] = lambda command: None
    # The output as the runner printed it, without what the wrapper adds to each line.
    plain: Callable[[str], str] = lambda text: text
