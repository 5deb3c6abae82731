from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

# A kind of name, then what tells it apart: ("global", path, "total"), ("attribute", "total").
Name = tuple[str, ...]
Role = Literal["function", "declaration", "code", "prose"]


@dataclass(eq=False)
class Statement:
    """A simple statement, or the head of a compound one. Lines count from 0."""

    lines: range
    role: Role
    scope: str  # dotted; a definition's head is in its own scope
    depth: int
    function: range | None  # the whole of the innermost function that it heads or is in
    render: Callable[[bool], str] = field(repr=False)  # as written, or as it behaves
    # Most statements are never asked for their names.
    find_defined: Callable[[], set[Name]] = field(repr=False)
    find_used: Callable[[], set[tuple[Name, ...]]] = field(repr=False)

    @cached_property
    def defines(self) -> set[Name]:
        return self.find_defined()

    @cached_property
    def uses(self) -> set[tuple[Name, ...]]:
        """Each use is met by any one of its names."""
        return self.find_used()

    @cached_property
    def text(self) -> str:
        """The code on one line, the same however it was formatted."""
        return self.render(True)

    @cached_property
    def behaviour(self) -> tuple[int, str]:
        """Equal for two statements that do the same when run."""
        return self.depth, self.render(False)
